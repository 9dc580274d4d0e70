"""A response with several classes, in order or not."""

from dataclasses import replace

import numpy as np
import pandas as pd

from scopstats.checks import refuse_idle
from scopstats.data.variables import Learnt
from scopstats.errors import ScopError, listed
from scopstats.families.classes import ClassFamily
from scopstats.families.multinomial import Multinomial
from scopstats.families.ordinal import Ordinal
from scopstats.fitting.responses.coded import Coded, plain_number
from scopstats.options import Options


def read_classes(learnt: Learnt, options: Options, frame: pd.DataFrame) -> Coded:
    variable, atom = learnt.variable, learnt.variable.atom
    name, dtype = f"The response {atom.label}", frame[atom.columns[0]].dtype
    is_declared = isinstance(dtype, pd.CategoricalDtype)
    is_ordered = (is_declared and dtype.ordered) or "ordered(" in atom.label
    is_ordinal = (
        is_ordered if options.family == "auto" else options.family == Ordinal.name
    )
    classes, codes = variable.levels, learnt.values
    if not variable.is_factor:
        values, codes = np.unique(learnt.values[0], return_inverse=True)
        classes = tuple(map(plain_number, values))
    family: ClassFamily = (Ordinal if is_ordinal else Multinomial)(classes)
    refuse_idle(
        f"to a response with the classes {listed(map(repr, classes))}",
        event=options.event is not None,
        bounds=options.bounds is not None,
    )
    has_order = is_declared or getattr(atom, "coding", (None, None))[1] is not None
    if is_ordinal and not has_order and any(isinstance(c, str) for c in classes):
        raise ScopError(
            f"{name} is text, whose order is not known. Give it one: "
            "pd.Categorical(values, ['low', 'mid', 'high'], ordered=True)."
        )
    if len(classes) > family.most_classes:
        raise ScopError(
            f"{name} has {len(classes):,} classes; the limit for family "
            f"{family.name!r} is {family.most_classes}. Pool them, or model a number."
        )
    family.check(codes, name)
    options = replace(options, family=family.name)
    return Coded(codes * 1.0, family, options, (variable,), atom.code)
