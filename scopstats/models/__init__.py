"""Models estimated on chosen terms. Knows nothing of how they were chosen."""
