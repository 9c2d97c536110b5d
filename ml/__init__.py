"""Git history, syntax graphs and the two models. Knows nothing of GitHub or the database."""
