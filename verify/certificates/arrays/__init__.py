"""Checkers for games that keep their arrays."""
