"""The standardised columns, and the lazy space of their products."""
