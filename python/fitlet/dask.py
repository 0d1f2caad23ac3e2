"""Fits on Dask arrays and frames.

Online ridge learns a model for each block, and merges those in a tree. A linear SVM takes Newton
steps, for which each block sums its own rows' derivatives. A compact SVM trains on several
parts of the rows side by side, and goes on from the mean of the results.
"""

import copy
from collections.abc import Callable
from typing import Any, TypeVar

import dask.array
import numpy as np
from dask.base import is_dask_collection
from dask.delayed import delayed
from dask.utils import key_split
from sklearn.base import clone

from fitlet.ridge import GroupedRidge, OnlineRidge, OnlineRidgeClassifier
from fitlet.ridge._inputs import require_some_weight
from fitlet.svm._compact import BaseCompact
from fitlet.svm._compact_dask import fit_compact
from fitlet.svm._linear import BaseLinear
from fitlet.svm._linear_dask import fit_linear

Ridge = TypeVar("Ridge", OnlineRidge, OnlineRidgeClassifier, GroupedRidge)
Estimator = TypeVar(
    "Estimator", bound=OnlineRidge | GroupedRidge | OnlineRidgeClassifier | BaseLinear | BaseCompact
)


def _blocks(collection: Any, row_chunks: Any = None) -> list[Any]:
    """Return a delayed value for each run of whole rows."""
    if not isinstance(collection, dask.array.Array):
        # Optimised apart, X and y would each get their own shuffles and partitions.
        return collection.to_delayed(optimize_graph=False)
    chunks = {axis: -1 for axis in range(1, collection.ndim)}
    if row_chunks is not None and row_chunks != collection.chunks[0]:
        chunks[0] = row_chunks
    whole: Any = collection
    return list((whole.rechunk(chunks) if chunks else whole).to_delayed().ravel())


def _require_one_shuffle(given: list[Any]) -> None:
    """A frame's shuffle gives rows in no fixed order, and each array made of it repeats it."""
    shuffles = {
        frozenset(key for key in part.dask if key_split(key) == "diskshuffle")
        for part in given
        if isinstance(part, dask.array.Array)
    }
    if len(shuffles) > 1 or (any(shuffles) and len({type(part) for part in given}) > 1):
        raise ValueError(
            "X and y are arrays from a joined, sorted or shuffled frame, so their rows would not "
            "match; pass them as frames, or persist() the frame first"
        )


def _require_same_index(*parts: Any) -> None:
    indexes = [part.index for part in parts if hasattr(part, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError("X and y must be partitioned alike, but a partition's indexes differ")


def _aligned_blocks(X: Any, y: Any, *more: Any) -> list[list[Any]]:
    """Return the blocks of X, those of y and those of each other collection that is not None."""
    given = [X, y, *(part for part in more if part is not None)]
    if not all(is_dask_collection(part) for part in given):
        raise ValueError("X, y, groups and sample_weight must be Dask arrays, frames or series")
    _require_one_shuffle(given)

    # The lengths of a frame's partitions are not known, and show as NaN.
    sized = all(isinstance(part, dask.array.Array) and part.shape[0] >= 0 for part in given)
    if sized and len({part.shape[0] for part in given}) > 1:
        raise ValueError(f"X and y differ in their rows: {[part.shape[0] for part in given]}")
    parts = [_blocks(part, X.chunks[0] if sized else None) for part in given]
    if len({len(blocks) for blocks in parts}) > 1:
        raise ValueError(f"X and y must be partitioned alike, not in {[len(b) for b in parts]}")
    return parts


def _learn_block(blank: Ridge, number: int, X: Any, y: Any, *more: Any) -> Ridge:
    """`more` has the keys for a GroupedRidge, and then any weights."""
    model: Any = clone(blank)
    _require_same_index(X, y, *more)
    if X.shape[0] or len(y):
        keys = more[:1] if isinstance(blank, GroupedRidge) else ()
        weights = more[-1] if len(more) > len(keys) else None
        model.partial_fit(X, y, *keys, sample_weight=weights)
        # Two blocks may begin with equal rows, and would then pass for one shard. The first keeps
        # its name, which is that of one fit on all the rows.
        if number > 0:
            model._ridge.rename(number)
    return model


def _merged(first: Ridge, second: Ridge | None = None) -> Ridge:
    # Dask may use an input again when it has to redo the work of a lost worker.
    return first if second is None else copy.copy(first).merge(second)


def _fit_ridge(estimator: Any, parts: list[list[Any]], weights: list[Any]) -> None:
    # Groups may forget, as long as each lies in one block, which their merge checks.
    grouped = isinstance(estimator, GroupedRidge)
    if not grouped and (estimator.forgetting != 1 or estimator.window is not None):
        raise ValueError("cannot merge models with forgetting or a window: blocks have no order")
    for name in ("huber", "probability", "time_window"):
        if not grouped and getattr(estimator, name, None):
            raise ValueError(f"cannot merge models with {name}: blocks have no order")
    blank = clone(estimator)
    models = [
        delayed(_learn_block)(blank, number, *block)
        for number, block in enumerate(zip(*parts, strict=True))
    ]
    while len(models) > 1:
        models = [delayed(_merged)(*models[at : at + 2]) for at in range(0, len(models), 2)]
    counts = [delayed(np.count_nonzero)(block) for block in weights]
    model, weighted = delayed([models[0], counts]).compute()
    if not model.__sklearn_is_fitted__():
        raise ValueError("X has no rows")
    require_some_weight(np.array(weighted, float) if weights else None)
    estimator._adopt(model._ridge, model._names(), **model._target_attributes())


def _read(reader: Callable[..., Any], *block: Any) -> Any:
    _require_same_index(*block)
    return reader(*block)


def fit(
    estimator: Estimator, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
) -> Estimator:
    """Fit `estimator` in place, as ``estimator.fit`` would on all the rows, and return it.

    It is an online ridge model, a LinearSVC or LinearSVR with a squared loss, or a CompactSVC or
    CompactSVR. X, y and sample_weight are Dask arrays, frames or series; frames must be partitioned
    alike. The work runs on the current Dask scheduler. An SVM keeps the blocks in the workers'
    memory while it runs. A compact one shuffles the rows among the workers once, brings about
    260,000 to the caller, and gives a model as good as ``fit``'s but not the same. Otherwise only
    models and sums travel. A GroupedRidge also takes `groups`, which is partitioned like y.
    """
    if not isinstance(
        estimator, OnlineRidge | GroupedRidge | OnlineRidgeClassifier | BaseLinear | BaseCompact
    ):
        raise ValueError(
            "only online ridge models, and linear and compact SVMs, can be fitted on blocks, "
            f"not {type(estimator).__name__}"
        )
    if isinstance(estimator, GroupedRidge) != (groups is not None):
        raise ValueError("a GroupedRidge needs groups, and no other estimator takes them")
    parts = _aligned_blocks(X, y, groups, sample_weight)
    if isinstance(estimator, BaseLinear | BaseCompact):
        blocks = list(zip(*parts, strict=True))
        fit_svm: Any = fit_linear if isinstance(estimator, BaseLinear) else fit_compact
        fit_svm(estimator, lambda reader: [delayed(_read)(reader, *each) for each in blocks])
    else:
        _fit_ridge(estimator, parts, [] if sample_weight is None else parts[-1])
    return estimator
