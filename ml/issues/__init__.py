"""Ranking files for a report: retrieval, then sgAttention."""
