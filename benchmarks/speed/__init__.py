"""Times Riskline through the interfaces that people use."""
