"""The blocks of a shrunk model."""

from operator import attrgetter

from scopstats.models.shrunk.blocks import Dummies, Lines, Pair, Waves
from scopstats.saving.codecs import array, list_of, one_of, record, whole

_PLACE, _VECTOR = whole(2**31), array(1)
_VARIABLE = attrgetter("atom"), _PLACE
_MARGINS = {
    "dummies": (
        Dummies,
        record(Dummies, variable=_VARIABLE, levels=_VECTOR, shares=_VECTOR),
    ),
    "waves": (
        Waves,
        record(Waves, variable=_VARIABLE, knots=_VECTOR, ranks=_VECTOR, means=_VECTOR),
    ),
}
_LINES = record(
    Lines,
    variables=(attrgetter("atoms"), list_of(_PLACE)),
    columns=list_of(_PLACE),
    **dict.fromkeys(("centre", "scale", "low", "high"), _VECTOR),
)
_PAIR = record(Pair, first=one_of(_MARGINS), second=one_of(_MARGINS))
BLOCKS = list_of(one_of({"lines": (Lines, _LINES), "pair": (Pair, _PAIR), **_MARGINS}))
