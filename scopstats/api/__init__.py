"""The public selection functions, which check options and wire the layers together."""
