"""A frame to numbers: columns, variables and the design of a model."""
