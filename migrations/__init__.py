"""Alembic's scripts. `riskline migrate` runs them."""
