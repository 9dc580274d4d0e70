"""The sizes below which a number is rounding error."""

# The least divisor, or argument of a logarithm.
TINY = 1e-300
# A column with less than this squared norm is 0; standardised ones have norm √n.
NULL_SQUARE = 1e-18
# A direction is aliased if the model leaves less than this share of its squared norm.
ALIAS_SHARE = 1e-11
# A row is fitted exactly if its leverage is within this of 1.
LEAST_ROOM = 1e-8
# Two numbers tie if they differ by less than this share of their size.
TIE = 1e-9
