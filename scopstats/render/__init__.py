"""Plain content to text, HTML, LaTeX and charts. Knows nothing of models."""
