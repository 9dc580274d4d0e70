"""Tests of candidates against the current fit. Each returns log p-values."""
