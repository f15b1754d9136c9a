"""The audits of the two papers. Like a user's own, they use nothing but the public API."""
