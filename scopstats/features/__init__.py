"""A frame to numbers: base columns, their lazy products, and model designs."""
