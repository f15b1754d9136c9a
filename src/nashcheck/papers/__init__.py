"""All that is particular to one paper. The two audits, like a user's own, use nothing but the public API."""
