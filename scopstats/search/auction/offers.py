"""What experts offer, read into batches."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from scopstats.arrays import Floats
from scopstats.data.columns import as_numbers
from scopstats.errors import ScopError
from scopstats.formula.atoms import Derived
from scopstats.search.auction.batches import Batch, BlockBatch, TermBatch
from scopstats.search.auction.bidders import Bidder
from scopstats.search.auction.experts import Expert
from scopstats.search.auction.view import CurrentModel
from scopstats.search.problem import Problem


def bidder_for(
    expert: Expert, name: str, wealth: float, problem: Problem, model: CurrentModel
) -> Bidder:
    source = expert.candidates
    if not callable(source):
        text = source if isinstance(source, str) else " + ".join(source)
        batch = _batch(text, problem)
        strategy = expert.strategy or "aggressive"
        return Bidder(name, lambda: [batch], wealth, strategy, len(batch), repeats=True)

    problem.refuse_dask("An expert that is a generator")

    def stream() -> Iterator[Batch | None]:
        offers = source(model)
        if not isinstance(offers, Iterator | list):
            raise ScopError(
                f"The expert {name} must yield its offers, not return them."
            )
        return (None if offer is None else _batch(offer, problem) for offer in offers)

    return Bidder(name, stream, wealth, expert.strategy or "conservative", expert.size)


def _batch(offer: Any, problem: Problem) -> Batch:
    base = problem.base
    match offer:
        case str():
            return TermBatch(base, problem.further_terms(offer, "An expert's text"))
        case [Derived(), *_] | []:
            for atom in offer:
                problem.check_new_name(atom.label)
            return TermBatch(base, base.usable(base.include(offer)[:, None]))
        case pd.DataFrame() | pd.Series() | Mapping():
            frame = pd.DataFrame(offer)
            _check_index(frame.index, problem)
            return _block_batch(frame.columns, frame, problem)
        case (names, block):
            return _block_batch(names, block, problem)
    raise ScopError(
        "An expert must yield (names, block), a DataFrame, a dict, formula text or "
        f"None; not {type(offer).__name__}."
    )


def _check_index(index: pd.Index, problem: Problem) -> None:
    """Rows are matched by position, so labels in another order would mislead."""
    ours = problem.frame.index
    is_plain = isinstance(index, pd.RangeIndex) and index.step == 1
    if len(index) == len(ours) and not (is_plain or index.equals(ours)):
        raise ScopError(
            "An expert's frame has another index than the data. Put its rows in the "
            "order of model.data: features.loc[model.data.index]."
        )


def _block_batch(names: Any, block: Any, problem: Problem) -> Batch:
    from scipy import sparse

    if problem.held_out is not None:
        raise ScopError(
            "holdout= cannot estimate features that an expert yields as values. Split "
            "the data yourself, and use refit('ols', data=the_other_rows)."
        )
    if sparse.issparse(block):
        block = sparse.csc_array(block, dtype=float)
    elif isinstance(block, pd.DataFrame) and not all(
        d.kind in "iufb" for d in block.dtypes
    ):
        block = np.column_stack(
            [_numbers(block.iloc[:, i]) for i in range(block.shape[1])]
        )
    else:
        try:
            block = np.asarray(block, dtype=float)
        except (TypeError, ValueError) as error:
            raise ScopError(f"An expert's block must hold numbers: {error}") from error
        block = block[:, None] if block.ndim == 1 else block
    names = [names] if isinstance(names, str) else getattr(names, "array", names)
    rows = problem.sample.rows.positions
    if block.ndim == 2 and len(rows) < block.shape[0] == problem.scope.n_rows:
        block = block[rows]
    if block.shape != (len(rows), len(names)):
        raise ScopError(
            f"An expert's block has the shape {block.shape}. It needs a row for each "
            f"of the {len(rows):,} rows of model.data, and a column for each of its "
            f"{len(names):,} names."
        )
    return BlockBatch(names, block, problem.adopt)


def _numbers(column: pd.Series) -> Floats:
    numbers = column.to_numpy(float) if column.dtype == bool else as_numbers(column)
    if numbers is None:
        raise ScopError(
            f"The feature {column.name} is not numeric. Add it to the data and yield "
            "its name, or yield its dummies."
        )
    return numbers
