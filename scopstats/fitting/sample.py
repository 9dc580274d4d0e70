"""The rows in use, and the outcome on them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from scopstats.arrays import Mask
from scopstats.data.frames import Frame, fetch, require_columns
from scopstats.data.frequency import repeated
from scopstats.data.order import index_times, running_date
from scopstats.data.remote import RemoteFrame
from scopstats.data.rows import Rows
from scopstats.data.variables import Variable, learn
from scopstats.dependence import DEPENDENCES
from scopstats.dependence.clustered import Clustered
from scopstats.dependence.dependence import Dependence
from scopstats.dependence.independent import Independent
from scopstats.dependence.ordered import Ordered
from scopstats.errors import ScopError, counted, refuse_gaps
from scopstats.fitting.findings import Findings
from scopstats.fitting.grouping import Grouping
from scopstats.fitting.groups import Groups
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.responses.reading import read_response
from scopstats.fitting.responses.single import checked_bounds
from scopstats.fitting.usable import MIN_ROWS, UsableRows
from scopstats.fitting.weights import known_weights
from scopstats.formula.atoms import Atom, columns_of
from scopstats.formula.response import Response
from scopstats.options import Options

_MANY_STRATA, _SMALL_STRATUM = 20, 12  # strata; rows in each


class Sample(NamedTuple):
    rows: Rows  # those in use
    outcome: Outcome
    options: Options  # with the family and the event settled
    response: Response  # with its expressions fixed
    variables: tuple[Variable, ...]  # its parts
    response_code: str  # the left side, as plain patsy
    classes: tuple[Any, ...]  # the two values of a response that is coded as 0 and 1
    offsets: tuple[Variable, ...]
    groupings: tuple[Grouping, ...]
    dropped: dict[str, int]  # counts of rows, by reason
    set_aside: tuple[str, ...] = ()  # sentences on the cells and rows that were
    unfilled: tuple[Hashable, ...] = ()  # the columns whose few gaps were dropped
    wild_responses: Mapping[int, float] = {}  # that were dropped, by their positions

    def subset(self, rows: Mask, subject: str) -> "Sample":
        """`subject` opens the message if those rows cannot support a model."""
        part = self._part(rows) if rows.sum() >= MIN_ROWS else None
        if part is None or part.outcome.is_constant:
            raise ScopError(
                f"{subject} has {counted(int(rows.sum()), 'row')}; it needs at least "
                f"{MIN_ROWS}, and a response that varies. Change the share."
            )
        if shortfall := part.outcome.dependence.shortfall():
            raise ScopError(f"{subject} has {shortfall}. Change the share.")
        return part.without_idle_groups()

    def _part(self, rows: Mask) -> "Sample":
        groupings = tuple(each.subset(rows) for each in self.groupings)
        outcome = self.outcome.subset(rows)
        if groupings:  # numbered as the groupings number them
            outcome = replace(outcome, groups=Groups([g.numbers() for g in groupings]))
        return self._replace(rows=self.rows[rows], outcome=outcome, groupings=groupings)

    def without_idle_groups(self) -> "Sample":
        """A group whose counts are all 0 has an infinite effect, and tells no more."""
        outcome = self.outcome
        if (
            not (outcome.groups and outcome.has_fixed_effects)
            or outcome.is_least_squares
        ):
            return self
        is_idle = np.logical_or.reduce(
            [(np.bincount(c, outcome.y) == 0)[c] for c in outcome.groups.codes]
        )
        if not is_idle.any():
            return self
        reason = "only zeros in their group"
        count = self.dropped.get(reason, 0) + int(is_idle.sum())
        return self._part(~is_idle)._replace(dropped=self.dropped | {reason: count})

    def split(self) -> tuple["Sample", "Sample | None"]:
        """The rows to search, and any that `holdout=` keeps from the search."""
        share = self.options.holdout
        if share is None:
            return self, None
        outcome, rng = self.outcome, np.random.default_rng(self.options.seed)
        held = outcome.dependence.held_out(outcome.events, share, rng)
        subject = f"With holdout={share}, the"
        searched = self.subset(~held, f"{subject} search")
        held_out = self.subset(held, f"{subject} held-out part")
        if held_out.outcome.family.classes != outcome.family.classes:
            raise ScopError(
                f"{subject} held-out part lacks a class. Hold out a larger share, or "
                "pool the rare classes."
            )
        return searched, held_out

    def on(self, frame: Frame, predictors: Sequence[Atom]) -> "Sample":
        """The same outcome, on other rows."""
        frame = repeated(frame, self.options.frequency)
        sample = read_sample(frame, self.response, predictors, self.options, Findings())
        is_series = self.outcome.dependence.sequence is not None
        if is_series and sample.outcome.dependence.is_independent:
            outcome = replace(sample.outcome, dependence=_in_own_order(sample.rows))
            return sample._replace(outcome=outcome)
        return sample


def read_sample(
    data: Frame,
    response: Response,
    predictors: Sequence[Atom],
    options: Options,
    findings: Findings,
) -> Sample:
    """Fix the rows that every model will use."""
    names = list(dict.fromkeys([*columns_of(response.atoms), *options.columns]))
    require_columns(data, names)
    usable = UsableRows(data, response, predictors, options, findings)
    rows = usable.rows
    groupings = tuple(Grouping.read(atoms, rows) for atoms in response.groupings)
    groups = Groups([each.numbers() for each in groupings]) if groupings else None
    coded = read_response(response, rows, options, groups.codes[0] if groups else None)
    y, options = coded.y, coded.options
    shifts = [learn(atom, rows) for atom in response.offsets]
    for variable, *_ in shifts:
        refuse_gaps(f"The offset {variable.atom.label}", variable.n_missing)
        if len(variable.mean) != 1:
            raise ScopError(f"The offset {variable.atom.label} must be numeric.")
    weights = known_weights(options.weights, fetch(rows.frame, names))
    outcome = Outcome(
        y,
        coded.family,
        weights / weights.mean() * coded.trials,
        sum((shift.values[0] for shift in shifts), np.zeros(len(y))),
        _declared(rows, bool(usable.lags), options),
        checked_bounds(options, y),
        groups,
    )
    _check_pairings(outcome, response, rows)
    offsets = tuple(shift.variable for shift in shifts)
    fixed = (tuple(each.atom for each in part) for part in (coded.variables, offsets))
    crossings = tuple(tuple(v.atom for v in each.variables) for each in groupings)
    sample = Sample(
        rows,
        outcome,
        options,
        Response(response.kind, next(fixed), next(fixed), crossings),
        coded.variables,
        coded.code,
        coded.classes,
        offsets,
        groupings,
        usable.dropped,
        tuple(usable.set_aside),
        tuple(findings.gaps),
        usable.wild_responses,
    )
    sample = sample.without_idle_groups()
    dependence = (
        findings.dependence or _small_strata(sample) or sample.outcome.dependence
    )
    return sample._replace(outcome=replace(sample.outcome, dependence=dependence))


def _small_strata(sample: Sample) -> Clustered | None:
    """The scores within a matched pair are alike, which a sandwich of rows misses."""
    outcome, groups = sample.outcome, sample.outcome.groups
    if not groups or outcome.has_fixed_effects or not outcome.dependence.is_independent:
        return None
    are_small = groups.n_first >= max(_MANY_STRATA, len(outcome.y) / _SMALL_STRATUM)
    return Clustered(groups.codes[0], sample.groupings[0].label) if are_small else None


def _check_pairings(outcome: Outcome, response: Response, rows: Rows) -> None:
    if isinstance(rows.frame, RemoteFrame):
        outcome.require_plain("A Dask frame", "Pass data.compute().")
    if response.offsets and outcome.family.shape:
        outcome.refuse("An offset", "Make it a term, and keep= it.")
    if not outcome.group_means or response.kind == "Surv":
        return
    if not outcome.has_fixed_effects:
        outcome.refuse(
            "A | before fixed effects",
            "Pass family='gaussian' or 'poisson'; or, for a few levels, keep='C(g)'.",
        )
    if len(rows) - outcome.group_means.rank <= MIN_ROWS:
        raise ScopError(
            "The fixed effects have about as many levels as there are rows, which "
            "leaves nothing to explain. After the |, name groups of several rows."
        )
    if np.ptp(outcome.within(outcome.y - outcome.y.mean())) == 0:
        raise ScopError(
            f"The fixed effects explain all of {response.label}. Remove one of them."
        )


def _declared(rows: Rows, has_lags: bool, options: Options) -> Dependence:
    """By an option; or else by dates in the frame, or by a lag in the formula."""
    frame = rows.frame
    kinds = [
        DEPENDENCES[option].read(fetch(frame, [name])[name])
        for option, name in options.dependence.items()
    ]
    if kinds:
        return reduce(lambda first, second: second.beside(first), kinds)
    if options.is_unordered or options.is_textbook or isinstance(frame, RemoteFrame):
        return Independent()
    if (times := index_times(frame)) is not None:
        return Ordered(times, "a series, by the dates of the index")
    if (name := running_date(frame)) is not None:
        return Ordered.read(frame[name])
    return _in_own_order(rows) if has_lags else Independent()


def _in_own_order(rows: Rows) -> Ordered:
    return Ordered(rows.positions.astype(float), "a series, in the rows' own order")
