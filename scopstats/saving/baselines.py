"""What format 2 adds: fixed effects, hazards and classes."""

from collections.abc import Sequence

import numpy as np

from scopstats.arrays import Floats
from scopstats.data.variables import Variable
from scopstats.models.baselines import Classes, Curve, Hazards
from scopstats.models.group_effects import FixedEffect, GroupIndex
from scopstats.saving.codecs import (
    NUMBER,
    SCALAR,
    Codec,
    array,
    list_of,
    one_of,
    optional,
    record,
    require,
)


def _index(variables: Sequence[Variable], levels: Floats) -> GroupIndex:
    require(all(each.is_factor for each in variables), "must be of factors")
    require(levels.shape[1] == len(variables), "needs a level of each variable")
    require(
        len(np.unique(levels.astype(int), axis=0)) == len(levels), "repeats a group"
    )
    return GroupIndex(variables, levels.astype(int))


def _fixed_effect(groups: GroupIndex, effects: Floats) -> FixedEffect:
    require(len(effects) == len(groups.levels), "needs an effect for each group")
    return FixedEffect(groups, effects)


def _curve(times: Floats, log_hazards: Floats, end: float) -> Curve:
    require(len(times) == len(log_hazards), "needs a hazard for each time")
    require((np.diff(times) >= 0).all(), "must have its times in order")
    return Curve(times, log_hazards, end)


def _hazards(curves: Sequence[Curve], strata: GroupIndex | None) -> Hazards:
    count = len(strata.levels) if strata else 1
    require(len(curves) == count, "needs a curve for each stratum")
    return Hazards(curves, strata)


def group_codecs(variable: Codec) -> dict[str, Codec]:
    index = record(_index, variables=list_of(variable, 1), levels=array(2))
    curve = record(_curve, times=array(1), log_hazards=array(1), end=NUMBER)
    hazards = record(_hazards, curves=list_of(curve), strata=optional(index))
    classes = record(Classes, labels=list_of(SCALAR, 2), cutpoints=optional(array(1)))
    return {
        "fixed_effects": list_of(record(_fixed_effect, groups=index, effects=array(1))),
        "baseline": optional(
            one_of({"hazards": (Hazards, hazards), "classes": (Classes, classes)})
        ),
    }
