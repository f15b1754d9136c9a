"""NumPy archives, which hold what is too large for JSON."""
