"""The riskline command."""
