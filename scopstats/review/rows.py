"""Dependence among the rows that nobody declared, as a finished search shows it.

The rows of a file are often sorted, by the response or by a variable. That is no
dependence, though neighbours are alike, and most of the care here goes to telling so.
"""

from functools import partial

import numpy as np

from scopstats.arrays import BATCH_SIZE, Floats, Ints
from scopstats.candidates.matrix import BaseMatrix
from scopstats.data.splines import hinges
from scopstats.dependence.autoregression import Filter, is_serial
from scopstats.dependence.calendar import trend_and_seasons
from scopstats.dependence.clustered import Clustered
from scopstats.dependence.dependence import Dependence
from scopstats.dependence.ordered import Ordered
from scopstats.dependence.runs import Runs
from scopstats.fitting.fit import Fit
from scopstats.fitting.span import Span, residualise, unit
from scopstats.inference.rank import midranks
from scopstats.inference.robust import robust
from scopstats.inference.tails import log_f_tail
from scopstats.review.groups import clusters_of_design
from scopstats.search.search import Search

# The check is lax if a variable drifts too: only then can dependence do harm.
_LEVEL, _LAX_LEVEL = 0.005, 0.2
_LEAST_ROWS, _LEAST_RUNS = 20, 10
_MOST_SEEN, _LONGEST_RUN = 40, 200  # variables; rows
_CLEAR = 4.5  # a z statistic
_SORTED = 0.9  # a rank correlation with the row number, or a share of rising steps
_WANDERS = 0.5  # a first autocorrelation


def undeclared_dependence(search: Search, may_be_lax: bool = True) -> Dependence | None:
    fit, space = search.fit, search.path.space
    if fit.n_rows < _LEAST_ROWS or fit.is_exact:
        return None
    if found := clusters_of_design(search):
        return found
    if (labels := _repeats(search)) is not None:
        return Clustered(labels, "repeated rows")
    keys = fit.outcome.family.sort_keys(fit.outcome.y)
    # Groups with their own intercepts leave residuals that only seem to be a series.
    if fit.outcome.groups or any(map(_is_blocked, keys)):
        return None
    if fit.root.is_stacked:  # the commonest class stands for all
        is_commonest = fit.outcome.y == np.bincount(fit.outcome.y.astype(int)).argmax()
        fit = Fit(fit.outcome.for_least_squares(is_commonest * 1.0), fit.span)
    atoms = dict.fromkeys(atom for term in search.roles for atom in term)
    codes = space.base.codes
    x = [codes[a] * 1.0 if a in codes else space.columns((a,))[0] for a in atoms]
    runs = _runs(x, fit.n_rows)

    def is_sorted() -> bool:
        return any(_follows_the_response(key, x) for key in keys)

    if _has_many_terms_for(runs, x) and not is_sorted():
        return Runs(runs, "runs of rows")
    level = _LAX_LEVEL if may_be_lax and any(_drifts(each) for each in x) else _LEVEL
    if not _leaves_dependence(fit, level) or is_sorted():
        return None
    if (design := _design_of_order(x, runs)) and not _leaves_dependence(
        fit.plus({"order": np.vstack(design)}), level
    ):
        return None
    if (
        equal := _equal_runs(search, fit.residual)
    ) is not None and not _means_are_serial(equal, fit.residual):
        return Runs(equal, "runs of rows")
    # Runs along which a variable rises are bands of it, and no sample of clusters.
    are_bands = any(
        _along_the_rows(each) > _SORTED for each in x if not _stays_in_runs(each)
    )
    if (
        runs[-1] + 1 >= _LEAST_RUNS
        and not are_bands
        and _are_clusters(runs, fit.residual)
    ):
        return Runs(runs, "runs of rows")
    description = "a series, in the rows' own order, as the residuals show"
    return Ordered(np.arange(fit.n_rows, dtype=float), description)


def _repeats(search: Search) -> Ints | None:
    """Labels for the rows that are copies of each other, if there are many, and more
    than a response with few values would give by chance."""
    outcome, base = search.fit.outcome, search.problem.base
    y = outcome.family.sort_keys(outcome.y)[0]
    ordered = np.sort(y)
    if (ordered[1:] == ordered[:-1]).mean() < 0.05 or not base.store.size:
        return None
    weights = np.random.default_rng(0).uniform(1, 2, min(base.store.size, 200))
    kernel = partial(_fingerprints, weights)
    prints = base.store.total(kernel, np.empty((0, len(y))), np.hstack)
    labels = np.unique(prints.round(9), return_inverse=True)[1]
    order = np.argsort(labels, kind="stable")
    is_copy = np.diff(labels[order]) == 0
    if is_copy.mean() < 0.05 or labels.max() + 1 < max(_LEAST_ROWS, len(y) / 20):
        return None
    by_chance = is_copy.sum() * _chance_to_differ(y)
    differing = (np.diff(y[order])[is_copy] != 0).sum()
    is_beyond_chance = by_chance >= 5 and differing <= 0.02 * by_chance
    return labels if is_beyond_chance else None


def _chance_to_differ(values: Floats) -> float:
    """For two rows that are drawn at random."""
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return float(1 - shares @ shares)


def _fingerprints(weights: Floats, matrix: BaseMatrix, _: Floats) -> Floats:
    columns, step = np.arange(len(weights)), BATCH_SIZE // len(weights)
    blocks = (matrix.on(slice(i, i + step)) for i in range(0, matrix.n_rows, step))
    return np.hstack([np.einsum("p,pn->n", weights, b.take(columns)) for b in blocks])


def _is_blocked(y: Floats) -> bool:
    """Whether a response with few values lies in a few long runs."""
    changes = np.count_nonzero(np.diff(y))
    return bool(changes < len(y) / 4 and changes < 3 * len(np.unique(y)))


def _drifts(x: Floats) -> bool:
    """Whether neighbours are alike, and not as the file is sorted by this variable."""
    centred = unit(x - x.mean())
    if centred[1:] @ centred[:-1] < max(0.25, 4 / np.sqrt(len(x))):
        return False
    return int(np.count_nonzero(np.diff(x))) >= _LEAST_RUNS and not _is_monotone(x)


def _leaves_dependence(fit: Fit, level: float) -> bool:
    """Whether the residuals depend on those before, or on the response's own course.

    Noisy copies of a trend can soak up so much of it that only the second shows.
    """
    if fit.is_exact or fit.df_resid < _LEAST_RUNS:
        return False
    if is_serial(fit.residual, level):
        return True
    response = fit.outcome.y - fit.outcome.offset * fit.outcome.is_least_squares
    if fit.rank == 1 or not is_serial(response, _LEVEL):
        return False
    found, centred = Filter.fitted_to(response), response - response.mean()
    past = centred - found.apply(centred) / found.taps[0]
    past[: found.order] = 0
    trend, seasons = trend_and_seasons(response)
    courses = [unit(past)[None], trend[1:2], trend]
    if len(seasons):
        courses.append(seasons)
    return any(robust(fit.added(each))[0] < np.log(level / 3) for each in courses)


def _follows_the_response(y: Floats, variables: list[Floats]) -> bool:
    """Whether the file is sorted by the response, or by something much like it. Then
    the variables depend on their neighbours only through the response."""
    ranks, steps = midranks(y), np.sign(np.diff(y))
    is_sorted = max(
        _along_the_rows(y) / _along_the_rows(np.sort(y)),  # ties lower the most
        0.5 + abs(steps.sum()) / (2 * np.count_nonzero(steps)),
    )
    if not variables:
        return bool(is_sorted > _SORTED)
    curve = np.vstack([ranks, hinges(ranks)])
    basis = Span.intercept(np.ones(len(y))).plus("y", curve).basis
    rest = unit(residualise(np.array(list(map(midranks, variables))), basis))
    if is_sorted > _SORTED:
        return bool(np.median(np.vecdot(rest[:, 1:], rest[:, :-1])) < _WANDERS)
    return not any(is_serial(each, 0.05 / len(rest)) for each in rest)


def _along_the_rows(x: Floats) -> float:
    """The size of its rank correlation with the row number."""
    return float(abs(unit(midranks(x)) @ unit(np.arange(len(x)) - (len(x) - 1) / 2)))


def _stays_in_runs(x: Floats) -> bool:
    changes = np.count_nonzero(np.diff(x)) / len(x)
    if changes > 0.6:
        return False
    return bool(changes < 0.6 * _chance_to_differ(x))


def _runs(variables: list[Floats], n_rows: int) -> Ints:
    """Labels for the stretches in which the slowly changing variables stand still."""
    changes = np.zeros(n_rows - 1, dtype=bool)
    for x in filter(_stays_in_runs, variables):
        changes |= np.diff(x) != 0
    return np.append(0, changes.cumsum())


def _equal_runs(search: Search, residual: Floats) -> Ints | None:
    """Labels for runs of one length, if the variables jump from each run to the next
    by more than they move within one. That is how a balanced panel looks. So may the
    steepest part of a season, which a series allows for better."""
    if len(trend_and_seasons(search.fit.outcome.y)[1]):
        return None
    base, fit = search.problem.base, search.fit
    positions = search.problem.sample.rows.positions
    columns = [
        base.store.rows(base.start[a], 1)[0]
        for a in np.flatnonzero(base.width)[:_MOST_SEEN].tolist()
    ]
    ranks = unit(np.array([midranks(x) for x in [*columns, residual]]))
    jumps = unit(midranks((np.diff(ranks) ** 2).sum(axis=0))) * np.sqrt(fit.n_rows)
    best, labels = _CLEAR, None
    for length in range(2, min(fit.n_rows // _LEAST_RUNS, _LONGEST_RUN) + 1):
        is_end = np.diff(positions // length) > 0
        z = jumps @ unit(is_end - is_end.mean())
        beside = np.roll(is_end, 1) | np.roll(is_end, -1)
        if z > best and jumps[beside].mean() < jumps[is_end].mean() / 4:
            best, labels = z, np.append(0, is_end.cumsum())
    return labels


def _means_are_serial(runs: Ints, residual: Floats) -> bool:
    return is_serial(np.bincount(runs, residual) / np.bincount(runs), 0.01)


def _has_many_terms_for(runs: Ints, variables: list[Floats]) -> bool:
    """Enough variables that have a new value in each run can fit the means of the runs,
    and leave no dependence to see."""
    count = runs[-1] + 1
    if count < _LEAST_RUNS:
        return False
    own = [x for x in variables if _stays_in_runs(x) and 2 * len(np.unique(x)) > count]
    return len(own) >= max(3, count / 10)


def _design_of_order(variables: list[Floats], runs: Ints) -> list[Floats]:
    """Columns for any effect of the variables by which the file is sorted."""
    columns = [hinges(unit(x) * len(x)) for x in variables if _is_monotone(x)]
    if 1 < runs[-1] + 1 < _LEAST_RUNS:
        columns.append((runs == np.arange(runs[-1])[:, None]).astype(float))
    return [each for each in columns if len(each)]


def _is_monotone(x: Floats) -> bool:
    """Throughout, or within a few blocks."""
    steps = np.sign(np.diff(x))
    return bool(abs(steps.sum()) >= 0.7 * np.count_nonzero(steps))


def _are_clusters(runs: Ints, residual: Floats) -> bool:
    """Whether the runs differ, and each is independent of the one before."""
    sizes = np.bincount(runs)
    means, df = np.bincount(runs, residual) / sizes, len(runs) - len(sizes)
    within = ((residual - means[runs]) ** 2).sum() / max(df, 1)
    between = sizes @ means**2 / len(sizes)
    statistic = between / max(within, 1e-12 * between, 1e-300)
    differ = log_f_tail(statistic, len(sizes), max(df, 1)) < np.log(0.05)
    return bool(differ) and not _means_are_serial(runs, residual)
