"""Plain content to text, HTML and LaTeX. Knows nothing of models."""
