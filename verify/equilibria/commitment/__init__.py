"""What a leader gains by committing first: strong Stackelberg equilibria."""
