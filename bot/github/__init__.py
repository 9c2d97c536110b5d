"""GitHub's REST API, as far as Riskline uses it."""
