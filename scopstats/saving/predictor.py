"""The model's columns, its equation and its limits.

The keys here are the format, which docs/saving.md describes. They never change, so
when an attribute is renamed, its key gets a function that reads it.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
import pandas as pd

from scopstats.data.design import ColumnBlock, Design, Factor
from scopstats.data.variables import Variable
from scopstats.families import FAMILIES
from scopstats.formula.terms import MAX_DEGREE, Term
from scopstats.models.baselines import Classes
from scopstats.models.equations import ClassEquations, LinearEquation
from scopstats.models.gam import AdditiveEquation, Features
from scopstats.models.index import Direction, IndexEquation, MonotoneEquation
from scopstats.models.limits import Limits
from scopstats.models.pieces import Levels, Line, Piece, Spline
from scopstats.models.predictor import Predictor
from scopstats.models.scatter import Scatter
from scopstats.models.shrunk.blocks import ShrunkEquation
from scopstats.models.smearing import Logarithm, Smearing
from scopstats.nonlinear.design import Ridge, RidgeDesign
from scopstats.saving.baselines import group_codecs
from scopstats.saving.codecs import (
    FLAG,
    NUMBER,
    TEXT,
    Codec,
    array,
    choice,
    list_of,
    one_of,
    optional,
    record,
    require,
    whole,
)
from scopstats.saving.shrunk import BLOCKS
from scopstats.saving.variables import NAME, variable_codec

_MOST_COLUMNS = 100_000
_PLACE = whole(2**31)
_VECTOR, _MATRIX, _RANGE = array(1), array(2), list_of(NUMBER, 2, 2)

_FACTOR = record(
    lambda variable, power, centred, contrast: (
        Factor(variable, power, centred),
        contrast,
    ),
    variable=(lambda pair: pair[0].atom, _PLACE),
    power=(lambda pair: pair[0].power, whole(MAX_DEGREE, 1)),
    centred=(lambda pair: pair[0].centred, FLAG),
    contrast=(itemgetter(1), optional(_MATRIX)),
)
_RIDGE = record(
    Ridge,
    variables=(attrgetter("atoms"), list_of(_PLACE, 1)),
    centre=_VECTOR,
    slopes=_VECTOR,
    knots=array(1, most=100),
    mean_slopes=_VECTOR,
)
_MARGIN = one_of(
    {
        "spline": (
            Spline,
            record(
                Spline, feature=_PLACE, size=whole(1000, 4), low=NUMBER, high=NUMBER
            ),
        ),
        "levels": (Levels, record(Levels, feature=_PLACE, size=_PLACE)),
        "line": (Line, record(Line, feature=_PLACE)),
    }
)
_PIECES = list_of(
    record(
        lambda name, products: Piece(name, (), products),
        name=TEXT,
        products=list_of(list_of(_MARGIN, 1, MAX_DEGREE), 1),
    )
)
_FEATURES = record(
    Features,
    variables=(attrgetter("atoms"), list_of(_PLACE)),
    columns=list_of(_PLACE),
    centre=_VECTOR,
    scale=_VECTOR,
)
_DIRECTION = record(Direction, columns=list_of(_PLACE), centre=_VECTOR, theta=_VECTOR)
_ESTIMATES = {"coefficients": _VECTOR, "covariance_root": _MATRIX}
_KINDS: dict[str, tuple[type, Codec]] = {
    "linear": (
        LinearEquation,
        record(
            LinearEquation,
            centre=_VECTOR,
            scale=_VECTOR,
            **_ESTIMATES,
            aliases=_MATRIX,
        ),
    ),
    "additive": (
        AdditiveEquation,
        record(AdditiveEquation, features=_FEATURES, pieces=_PIECES, **_ESTIMATES),
    ),
    "index": (
        IndexEquation,
        record(IndexEquation, direction=_DIRECTION, pieces=_PIECES, **_ESTIMATES),
    ),
    "shrunk": (ShrunkEquation, record(ShrunkEquation, blocks=BLOCKS, **_ESTIMATES)),
    "monotone": (
        MonotoneEquation,
        record(MonotoneEquation, direction=_DIRECTION, knots=_VECTOR, heights=_VECTOR),
    ),
}
_CLASS_EQUATIONS = record(ClassEquations, equations=list_of(one_of(_KINDS), 1, 1000))
_EQUATION = one_of(_KINDS | {"classes": (ClassEquations, _CLASS_EQUATIONS)})
_SCATTER = record(Scatter, fitted=_VECTOR, variances=_VECTOR, df=NUMBER)
_SMEARING = record(
    Smearing,
    logarithm=record(Logarithm, base=NUMBER, shift=NUMBER),
    fitted=_VECTOR,
    factors=_VECTOR,
)
_LIMITS = record(
    Limits,
    columns=list_of(NAME),
    lows=_VECTOR,
    highs=_VECTOR,
    trend=_VECTOR,
    trend_range=_RANGE,
    inner=_RANGE,
    outer=_RANGE,
)


def _design(
    numbered: Sequence[tuple[int, Variable]],
    terms: tuple[Term, ...],
    blocks: tuple[ColumnBlock, ...],
    ridges: Sequence[Ridge],
) -> Design:
    variables = dict(numbered)
    widths = (
        math.prod(
            len(variables[f.atom].mean) if c is None else c.shape[1] for f, c in block
        )
        for block in blocks
    )
    require(sum(widths) <= _MOST_COLUMNS, "has too many columns")
    parts = variables, terms, "", (), blocks
    return RidgeDesign(*parts, ridges) if ridges else Design(*parts)


def _predictor(*fields: Any) -> Predictor:
    """Try it on one made-up row, which finds most parts that do not fit together."""
    predictor = Predictor(*fields)
    design, equation, scatter = predictor.design, predictor.equation, predictor.scatter
    parts = getattr(equation, "equations", [equation])
    sizes = (piece.size for part in parts for piece in getattr(part, "pieces", ()))
    require(sum(sizes) <= _MOST_COLUMNS, "has too many coefficients")
    for part in parts:
        if isinstance(part, ShrunkEquation):
            size = sum(block.size for block in part.blocks)
            require(size + 1 == len(part.coefficients), "needs a coefficient a column")
    values = {
        atom: np.zeros(1, dtype=int) if each.is_factor else each.mean[:, None]
        for atom, each in design.variables.items()
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        eta = equation.eta(design, values, 1)
        baseline = predictor.baseline
        require(predictor.family.is_glm == (baseline is None), "lacks its baseline")
        if isinstance(baseline, Classes):
            shape = baseline.probabilities(eta).shape
            require(shape == (1, len(baseline.labels)), "gives no prediction")
        else:
            require(eta.shape == (1,), "gives no prediction")
        predictor.limits.hold(pd.DataFrame(0.0, [0], predictor.columns), eta)
        if not isinstance(equation, MonotoneEquation):
            equation.sd(design, values, 1)
        if scatter:
            scatter.variance_at(eta)
        if predictor.smearing:
            predictor.smearing.factor(eta)
    return predictor


def predictor_codec(functions: Mapping[str, Any]) -> Codec:
    variable = variable_codec(functions)
    numbered = record(
        lambda *pair: pair,
        number=(itemgetter(0), _PLACE),
        variable=(itemgetter(1), variable),
    )
    design = record(
        _design,
        variables=(lambda design: design.variables.items(), list_of(numbered)),
        terms=list_of(list_of(_PLACE, 1, MAX_DEGREE)),
        blocks=list_of(list_of(_FACTOR, 0, MAX_DEGREE)),
        ridges=(lambda design: getattr(design, "ridges", ()), list_of(_RIDGE, 0, 100)),
    )
    return record(
        _predictor,
        response=TEXT,
        family=choice(FAMILIES, attrgetter("name")),
        design=design,
        offsets=list_of(variable),
        equation=_EQUATION,
        df=optional(NUMBER, absent=math.inf),
        scatter=optional(_SCATTER),
        limits=_LIMITS,
        **group_codecs(variable),
        smearing=optional(_SMEARING),
    )
