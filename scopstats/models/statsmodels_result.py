"""Our estimates as a statsmodels result, for those who ask for one."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from scopstats.errors import ScopError
from scopstats.families.cox import Cox
from scopstats.models.estimates import Estimates
from scopstats.models.glm_estimates import GlmEstimates
from scopstats.undocumented import set_covariance


def statsmodels_result(
    estimates: Estimates, x: pd.DataFrame, name: str, is_glm: bool
) -> Any:
    """It gets our rank and our covariance: its own lose all precision on columns in
    extreme units, or far from their origin."""
    import statsmodels.api as sm

    if estimates.outcome.has_fixed_effects:
        raise ScopError("statsmodels cannot absorb fixed effects. Use .table.")
    if not isinstance(estimates, GlmEstimates):
        return _likelihood_result(estimates, x, name)
    outcome = estimates.working_outcome
    options = outcome.dependence.for_statsmodels()
    is_hc0 = is_glm and not options  # all that it offers for a GLM
    options = options or {"cov_type": "HC0" if is_hc0 else "HC3"}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        if is_glm:
            model = sm.GLM(
                pd.Series(outcome.y, index=x.index, name=name),
                x,
                outcome.family.for_statsmodels(sm.families),
                offset=outcome.offset if outcome.offset.any() else None,
                var_weights=outcome.weights,
            )
            # The observed Hessian is NaN where a fitted probability rounds to 0 or 1.
            options |= {"method": "newton", "optim_hessian": "eim", "max_start_irls": 0}
            options |= {"start_params": estimates.params, "maxiter": 0}
        else:
            y = pd.Series(outcome.y - outcome.offset, index=x.index, name=name)
            is_weighted = outcome.is_weighted
            model = sm.WLS(y, x, outcome.weights) if is_weighted else sm.OLS(y, x)
            options["method"] = "qr"
        model.df_model, model.df_resid = x.shape[1] - 1, x.shape[0] - x.shape[1]
        result = model.fit(use_t=bool(np.isfinite(estimates.df)), **options)
    set_covariance(result, estimates.covariance(is_hc0), estimates.df)
    return result


def _likelihood_result(estimates: Estimates, x: pd.DataFrame, name: str) -> Any:
    import statsmodels.api as sm
    from statsmodels.duration.hazard_regression import PHRegResults
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    outcome, family, params = (
        estimates.outcome,
        estimates.outcome.family,
        estimates.params,
    )
    if outcome.is_weighted or not x.shape[1]:
        lack = "with weights" if outcome.is_weighted else "without terms"
        raise ScopError(f"statsmodels has no {family.name} model {lack}. Use .table.")
    offset, covariance = (
        outcome.offset if outcome.offset.any() else None,
        estimates.covariance(),
    )
    if isinstance(family, Cox):
        sets = family.risk_sets
        # Its rows are at risk at their very start, and no time may be negative.
        origin = 0 if sets.start is None else min(sets.start.min(), 0)
        entry = (
            None if sets.start is None else np.nextafter(sets.start - origin, np.inf)
        )
        stop = pd.Series(sets.stop - origin, x.index, name=name)
        model = sm.PHReg(stop, x, outcome.y, entry, sets.strata, offset, ties="efron")
        model.groups = None  # as its own `fit` would set it
        return PHRegResults(model, params, covariance, covariance_type="robust")
    labels = pd.Categorical.from_codes(outcome.y.astype(int), family.classes, True)
    y = pd.Series(labels, x.index, name=name)
    if family.shape:
        model = sm.MNLogit(y, x)
    else:  # it has the first cutpoint, and the logarithms of the gaps
        model, count = OrderedModel(y, x, offset, distr="logit"), x.shape[1]
        gaps, slopes = np.diff(params[count:]), np.eye(len(params))
        slopes[count + 1 :] = np.diff(slopes[count:], axis=0) / gaps[:, None]
        params = np.append(params[: count + 1], np.log(gaps))
        covariance = slopes @ covariance @ slopes.T
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        result = model.fit(params, method="bfgs", maxiter=0, disp=False)
    set_covariance(result, covariance, estimates.df)
    return result
