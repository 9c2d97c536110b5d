"""Small mistakes of known kinds: where one could be, and whether another option fits better."""
