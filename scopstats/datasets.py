"""The bundled data sets."""

from pathlib import Path

import pandas as pd

from scopstats.checks import check_choice

_PACKAGE = Path(__file__).parent


def load_dataset(name: str) -> pd.DataFrame:
    """Read a bundled data set. Each has its own terms of use; see ``data/README.md``.

    Parameters
    ----------
    name : {"concrete", "credit", "gbsg", "nhefs", "cement"}
        Yeh's 1,030 concrete mixes (response ``compressive_strength``); Belanche's
        4,454 loans, with factors and missing values (``Status``); 686 women with
        breast cancer (``Surv(rfstime, status)``); 1,566 smokers, some of whom quit
        (``wt82_71``, their gain in weight); or the 13 rows of the Hald data (``y``).

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> load_dataset("cement").shape
    (13, 5)
    """
    check_choice("name", name, ("concrete", "credit", "gbsg", "nhefs", "cement"))
    # A wheel has the data inside the package; a checkout has it alongside.
    bundled = _PACKAGE / "bundled"
    folder = bundled if bundled.is_dir() else _PACKAGE.parent / "data"
    return pd.read_csv(folder / f"{name}.csv", keep_default_na=False, na_values=[""])
