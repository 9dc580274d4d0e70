"""Each kind of model that `refit` can make on a search's terms."""

from typing import Any

from scopstats.models.gam import AdditiveModel
from scopstats.models.index import CalibratedModel, Index, IndexModel
from scopstats.models.linear import LinearModel
from scopstats.models.model import Model
from scopstats.models.training import Training

SHRUNK = "shrunk"  # it needs the candidates too
REFITS = ("ols", "glm", "gam", "index", SHRUNK)


def refitted(kind: str, found: Training, data: Any, own: LinearModel) -> Model:
    """`own` is the model of `found`. With `data`, it is estimated on those rows."""
    training = found.linear(with_pairs=kind == "gam")
    training = training if data is None else training.on(data)
    if kind in ("ols", "glm"):
        return LinearModel(training, kind)
    linear = own if training is found else LinearModel(training)
    if kind == "gam":
        return AdditiveModel(training, linear)
    linear.outcome.require_plain("An index model", "Use refit('gam').")
    index = Index(training, linear, found.leading_slopes())
    is_monotone = linear.outcome.is_least_squares and linear.outcome.is_two_valued
    if is_monotone and index.is_linear_models:
        return CalibratedModel(training, linear, index)
    return IndexModel(training, linear, index)
