"""Claims about where a learning rule ends up. The rule is data: a straight-line program, which is only interpreted."""
