"""The lines that say which rows and which response a report is about."""

from scopstats.errors import counted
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
    response = model.training.sample.response.atom.label
    return f"Effect on {model.outcome.family.effect_name(response)}"


def share_explained(model: Model) -> str:
    name = "R²" if model.outcome.is_least_squares else "deviance explained"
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
        text += f"; and so in {counted(more, 'more column')}" * (more > 0)
        facts += [("Set aside", f"{text}. To keep them, pass wild='keep'.")]
    if sample.classes:
        events = int(outcome.y.sum())
        name = sample.response.atom.label
        text = f"{name} = {options.event}, in {counted(events, 'row')}"
        facts += [("Event", f"{text} ({events / n_rows:.1%})")]
    family = outcome.family
    known_as = f" ({family.model_name})" if family.model_name else ""
    facts += [("Family", f"{family.name}, {family.link_name} link{known_as}")]
    if sample.offsets:
        facts += [("Offset", " + ".join(each.atom.label for each in sample.offsets))]
    if options.weights is not None:
        facts += [("Weights", f"{options.weights}, as sampling weights")]
    return facts + outcome.dependence.facts()
