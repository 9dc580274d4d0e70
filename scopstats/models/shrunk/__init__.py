"""The best predictor: every variable of the formula, shrunk by how much it matters."""
