"""The strategies that move a fit through the candidates."""
