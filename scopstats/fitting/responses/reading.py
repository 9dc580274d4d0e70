"""Which reader a response needs."""

import numpy as np

from scopstats.arrays import Ints
from scopstats.data.frames import fetch
from scopstats.data.rows import Rows
from scopstats.data.variables import learn
from scopstats.errors import ScopError, refuse_gaps
from scopstats.families import FAMILIES, FOR_EVENTS
from scopstats.families.classes import ClassFamily
from scopstats.families.cox import Cox
from scopstats.families.grouped import GroupedBinomial
from scopstats.fitting.responses.classes import read_classes
from scopstats.fitting.responses.coded import Coded
from scopstats.fitting.responses.single import read_single
from scopstats.fitting.responses.successes import read_successes
from scopstats.fitting.responses.survival import read_survival
from scopstats.formula.response import Response
from scopstats.options import Options

# The family that each left side of several columns implies.
_IMPLIED = {"Surv": Cox.name, "cbind": GroupedBinomial.name}


def read_response(
    response: Response, rows: Rows, options: Options, strata: Ints | None
) -> Coded:
    _check_family(response, options.family)
    parts = [learn(atom, rows) for atom in response.parts]
    for variable, *_ in parts:
        refuse_gaps(f"The response {variable.atom.label}", variable.n_missing)
    if response.kind == "Surv":
        strata = np.zeros(len(rows), dtype=int) if strata is None else strata
        return read_survival(parts, response.label, options, strata)
    if response.kind == "cbind":
        return read_successes(parts, options)
    (learnt,), name = parts, f"The response {response.label}"
    if len(learnt.variable.mean) > 1:
        raise ScopError(f"{name} has several columns. Model one at a time.")
    if np.ptp(learnt.values) == 0:
        raise ScopError(f"{name} is constant, so there is nothing to explain.")
    frame = fetch(rows.frame, learnt.variable.atom.columns)
    has_classes = options.family == "auto" and len(learnt.variable.levels) > 2
    if has_classes or isinstance(FAMILIES.get(options.family), ClassFamily):
        return read_classes(learnt, options, frame)
    return read_single(learnt, response.offsets, options, frame)


def _check_family(response: Response, family: str) -> None:
    if response.kind == "cbind" and family == FOR_EVENTS.name:
        return
    if response.kind and family not in ("auto", _IMPLIED[response.kind]):
        raise ScopError(
            f"family={family!r} does not go with {response.kind}(). Remove it."
        )
    for kind, name in _IMPLIED.items():
        if family == name and response.kind != kind:
            raise ScopError(f"family={family!r} needs {kind}(a, b) on the left side.")
