"""The values of an expression, and what it learns from the training rows."""
