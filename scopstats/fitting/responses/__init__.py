"""The left side of a formula, from its columns to numbers; a file for each kind."""
