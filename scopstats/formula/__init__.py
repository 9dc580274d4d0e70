"""Formula text and column names to terms. Knows nothing of the data's values."""
