"""The pages for the operator: set-up and the dashboard."""
