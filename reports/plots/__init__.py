"""Figures. Importing anything here loads matplotlib, so the views do it only when a figure is drawn."""
