"""Claims about a learning rule in continuous time, with the rule written in them."""
