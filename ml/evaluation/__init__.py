"""Reproducing the published figures."""
