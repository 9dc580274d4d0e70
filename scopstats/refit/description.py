"""The lines that say which rows and which response a report is about."""

from scopstats.errors import counted
from scopstats.model.outcome import Outcome
from scopstats.model.sampling import Sample

AFTER_SELECTION = "The p-values of this table ignore the search that chose its terms."
_MODELS = {"binomial": "logistic", "gaussian": "least-squares", "poisson": "Poisson"}


def sample_facts(sample: Sample, outcome: Outcome) -> list[tuple[str, str]]:
    recipe, n_rows = sample.recipe, len(outcome.y)
    rows = f"{n_rows:,} used, {sum(sample.dropped.values()):,} dropped"
    if sample.dropped:
        rows += (
            f" ({', '.join(f'{n:,} with {why}' for why, n in sample.dropped.items())})"
        )
    facts = [("Rows", rows)]
    if recipe.event is not None:
        events = int(outcome.y.sum())
        model = _MODELS[outcome.family.name]
        text = (
            f"{recipe.response.label} = {recipe.event}, in {counted(events, 'row')} "
            f"({events / n_rows:.1%}); {model} model"
        )
        facts += [("Event", text)]
    elif not outcome.is_linear:
        facts += [("Family", f"{outcome.family.name}, {outcome.family.link_name} link")]
    if recipe.offsets:
        facts += [("Offset", " + ".join(atom.label for atom in recipe.offsets))]
    if recipe.weights is not None:
        facts += [("Weights", f"{recipe.weights}, as sampling weights")]
    if recipe.cluster is not None:
        facts += [("Clusters", f"{outcome.n_clusters:,}, by {recipe.cluster}")]
    return facts
