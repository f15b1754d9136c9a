"""What is said about each kind of result. Each view has a `document` and a `json` function."""
