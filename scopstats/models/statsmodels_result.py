"""Our estimates as a statsmodels result, for those who ask for one."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from scopstats.models.estimates import Estimates
from scopstats.undocumented import set_covariance


def statsmodels_result(
    estimates: Estimates, x: pd.DataFrame, name: str, is_glm: bool
) -> Any:
    """It gets our rank and our covariance: its own lose all precision on columns in
    extreme units, or far from their origin."""
    import statsmodels.api as sm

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
