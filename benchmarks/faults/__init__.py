"""The fault run: many deliveries, while every part of the system fails in turn."""
