"""The lines that say which rows and which response a report is about."""

from scopstats.errors import counted
from scopstats.model.outcome import Outcome
from scopstats.refit.training import Training

_MODELS = {
    "binomial": " (logistic model)",
    "gaussian": " (least squares)",
    "poisson": "",
}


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


def share_explained(outcome: Outcome, share: float) -> str:
    return f"{'R²' if outcome.is_linear else 'deviance explained'} {share:.3f}"


def sample_facts(training: Training, outcome: Outcome) -> list[tuple[str, str]]:
    sample = training.sample
    recipe, n_rows = sample.recipe, len(outcome.y)
    rows = f"{n_rows:,} used"
    if training.searched is not None:
        rows = f"{len(training.searched):,} searched, {n_rows:,} held out"
    rows += f", {sum(sample.dropped.values()):,} dropped"
    if sample.dropped:
        rows += (
            f" ({', '.join(f'{n:,} with {why}' for why, n in sample.dropped.items())})"
        )
    facts = [("Rows", rows)]
    if recipe.event is not None:
        events = int(outcome.y.sum())
        text = f"{recipe.response.label} = {recipe.event}, in {counted(events, 'row')}"
        facts += [("Event", f"{text} ({events / n_rows:.1%})")]
    family = outcome.family
    facts += [
        ("Family", f"{family.name}, {family.link_name} link{_MODELS[family.name]}")
    ]
    if recipe.offsets:
        facts += [("Offset", " + ".join(atom.label for atom in recipe.offsets))]
    if recipe.weights is not None:
        facts += [("Weights", f"{recipe.weights}, as sampling weights")]
    if recipe.cluster is not None:
        facts += [("Clusters", f"{outcome.n_clusters:,}, by {recipe.cluster}")]
    return facts
