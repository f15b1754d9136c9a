"""The results of `moran` and `rank`."""
