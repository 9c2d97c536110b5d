"""Scoring lines with Bugsplorer, and choosing findings."""
