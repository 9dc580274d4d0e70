"""The lines that say which rows and which response a report is about."""

import numpy as np

from scopstats.errors import counted, listed
from scopstats.families.cox import Cox
from scopstats.fitting.outcome import Outcome
from scopstats.fitting.sample import Sample
from scopstats.fitting.span import unit
from scopstats.models.model import Model
from scopstats.models.training import Training

_MOST_NAMED = 8


def selection_note(training: Training) -> str:
    if training.searched is not None:
        return (
            "The estimates use only held-out rows, so they are valid after selection."
        )
    if training.is_searched:
        return "These p-values ignore the search; holdout= gives ones that do not."
    return (
        "These p-values are valid after selection if the search saw none of the rows."
    )


def effect_label(model: Model) -> str:
    response = model.training.sample.response.label
    return f"Effect on {model.outcome.family.effect_name(response)}"


def share_explained(model: Model) -> str:
    if isinstance(model.outcome.family, Cox):
        return f"concordance {model.scored().measures()['concordance']:.3f}"
    name = "R²" if model.outcome.is_least_squares else "deviance explained"
    if model.outcome.has_fixed_effects:
        name += " within groups"
    return f"{name} {model.rsquared:.3f}"


def sample_facts(model: Model) -> list[tuple[str, str]]:
    training, outcome, n_rows = model.training, model.outcome, model.nobs
    sample, options = training.sample, training.sample.options
    rows = f"{n_rows:,} used"
    if training.searched is not None:
        rows = f"{len(training.searched):,} searched, {n_rows:,} held out"
    rows += f", {sum(sample.dropped.values()):,} dropped"
    if sample.dropped:
        rows += (
            f" ({', '.join(f'{n:,} with {why}' for why, n in sample.dropped.items())})"
        )
    facts = [("Rows", rows)]
    if sample.set_aside:
        more = len(sample.set_aside) - _MOST_NAMED
        text = "; ".join(sample.set_aside[:_MOST_NAMED])
        if more > 0:
            text += f"; and so in {counted(more, 'more column')}"
        facts += [("Set aside", f"{text}. To keep them, pass wild='keep'.")]
    if options.frequency is not None:
        facts += [("Frequency", f"each row counts {options.frequency} times")]
    facts += _response_facts(sample, outcome)
    family = outcome.family
    known_as = f" ({family.model_name})" if family.model_name else ""
    facts += [("Family", f"{family.name}, {family.link_name} link{known_as}")]
    if outcome.groups:
        pairs = zip(sample.groupings, outcome.groups.counts, strict=True)
        text = ", ".join(f"{each.label} ({counted(n, 'level')})" for each, n in pairs)
        facts += [("Absorbed" if outcome.has_fixed_effects else "Strata", text)]
    if sample.offsets:
        facts += [("Offset", " + ".join(each.atom.label for each in sample.offsets))]
    if options.weights is not None:
        facts += [("Weights", f"{options.weights}, as sampling weights")]
    return facts + outcome.dependence.facts()


def _response_facts(sample: Sample, outcome: Outcome) -> list[tuple[str, str]]:
    y, family = outcome.y, outcome.family
    if sample.classes or isinstance(family, Cox):
        name, events = sample.response.parts[-1].label, int(y.sum())
        event = f"{name} = {sample.options.event}"
        if name.startswith("I(") and str(sample.options.event) == "True":
            event = name[2:-1]
        text = f"{event}, in {counted(events, 'row')}"
        if sample.classes:
            return [("Event", f"{text} ({events / len(y):.1%})")]
        return [
            ("Events", f"{text}; {len(y) - events:,} censored; ties by Efron's rule")
        ]
    if family.weights_are_trials and sample.options.weights is None:
        won, trials = outcome.weights @ y, outcome.weights.sum()
        return [
            ("Trials", f"{trials:,.0f}, with {won:,.0f} successes ({won / trials:.1%})")
        ]
    if not family.classes:
        return []
    sizes = np.bincount(y.astype(int)).tolist()
    texts = [f"{k} ({n:,})" for k, n in zip(family.classes, sizes, strict=True)]
    if family.shape:
        return [
            ("Classes", f"{listed(texts, 12)}; the reference is {family.classes[0]}")
        ]
    return [("Classes", " < ".join(texts if len(texts) <= 12 else [*texts[:11], "…"]))]


def family_advice(model: Model) -> list[str]:
    """Least squares is valid for a skewed response, but a log link may fit better."""
    outcome, y = model.outcome, model.outcome.y
    if not outcome.is_least_squares or outcome.is_two_valued or y.min() < 0:
        return []
    skewness = (unit(y - y.mean()) ** 3).sum() * np.sqrt(len(y))
    name = model.training.sample.response.label
    # Small whole numbers that thin out upwards; marks and ratings stop short.
    if y.min() == 0 and np.median(y) <= 20 and skewness > 0.8 and (y % 1 == 0).all():
        return [f"{name} looks like a count, which family='poisson' may fit better."]
    if skewness < 2:
        return []
    family = "gamma" if y.min() > 0 else "tweedie"
    family = "poisson" if outcome.has_fixed_effects else family
    return [
        f"{name} is very skewed and never negative: family={family!r} may fit better."
    ]
