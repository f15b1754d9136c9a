"""Output for a paper: LaTeX, PDF, and a result's figures and tables on their own."""
