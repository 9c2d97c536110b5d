"""Where each line came from, and which lines fixes later changed."""
