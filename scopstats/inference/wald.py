"""The interval and the p-value of an estimate, from its standard error."""

import numpy as np
import pandas as pd
from scipy import special

from scopstats.arrays import Floats
from scopstats.fitting.added import ratio
from scopstats.inference.tails import log_wald_tail, p_value


def wald_table(
    estimates: Floats, std_errors: Floats, df: float, level: float = 0.95
) -> pd.DataFrame:
    return pd.DataFrame(wald_columns(estimates, std_errors, df, level))


def wald_columns(
    estimates: Floats, std_errors: Floats, df: float, level: float
) -> dict[str, Floats]:
    """`df` is that of the t distribution; infinite for the normal."""
    squared = np.nan_to_num(ratio(estimates, std_errors)) ** 2
    log_p = log_wald_tail(squared, 1, df)
    margins = special.stdtrit(df, (1 + level) / 2) * std_errors
    return {
        "estimate": estimates,
        "std_error": std_errors,
        "p_value": np.where(np.isnan(std_errors), np.nan, p_value(log_p)),
        "ci_low": estimates - margins,
        "ci_high": estimates + margins,
    }
