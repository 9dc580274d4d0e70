"""`cbind(successes, failures)`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scopstats.arrays import Mask
from scopstats.checks import refuse_idle
from scopstats.data.rows import Rows
from scopstats.data.variables import Learnt, learn
from scopstats.errors import ScopError
from scopstats.families.grouped import GroupedBinomial
from scopstats.fitting.responses.coded import Coded, numbers_in, refuse_rows
from scopstats.formula.response import Response
from scopstats.options import Options


def read_successes(parts: Sequence[Learnt], options: Options) -> Coded:
    refuse_idle(
        "to cbind(), whose first column counts the events",
        event=options.event is not None,
        bounds=options.bounds is not None,
    )
    variables = tuple(part.variable for part in parts)
    won, lost = counts = [numbers_in(part, "counts") for part in parts]
    for variable, count in zip(variables, counts, strict=True):
        remedy = "cbind() takes the numbers of successes and of failures."
        name = variable.atom.label
        refuse_rows(f"{name} is negative", count < 0, remedy)
        refuse_rows(f"{name} is not whole", abs(count - count.round()) > 1e-6, remedy)
    shares, family = won / (won + lost), GroupedBinomial()
    if np.ptp(shares) == 0:
        raise ScopError(
            "Every row has the same share of successes, so there is nothing to explain."
        )
    code = " + ".join(each.atom.code for each in variables)  # as statsmodels takes it
    options = replace(options, family=family.name)
    return Coded(shares, family, options, variables, code, trials=won + lost)


def has_no_trials(response: Response, rows: Rows) -> Mask:
    if not len(rows):
        return np.zeros(0, dtype=bool)
    won, lost = (numbers_in(learn(part, rows), "counts") for part in response.parts)
    return (won == 0) & (lost == 0)
