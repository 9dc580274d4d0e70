"""What a search returns. Knows nothing of how to search."""
