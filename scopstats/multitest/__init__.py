"""Thresholds for many tests at once. Knows nothing of regression."""
