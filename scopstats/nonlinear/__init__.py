"""Nonlinear SCOP: stepwise, sparse projection pursuit."""
