"""Which actions or agents selection favours: `moran` and `rank`."""
