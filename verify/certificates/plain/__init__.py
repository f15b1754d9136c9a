"""The checkers that import only the standard library and each other, and run on Python 3.9."""
