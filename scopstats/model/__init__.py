"""The response and the current fit. Knows nothing of candidates."""
