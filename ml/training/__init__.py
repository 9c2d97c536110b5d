"""Rebuilding the shipped weights from public repositories."""
