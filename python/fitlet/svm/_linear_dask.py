"""Carries the core's questions about a linear SVM to blocks of rows on a Dask scheduler."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from dask.base import persist
from dask.delayed import delayed
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.utils.class_weight import compute_class_weight

from fitlet import _core
from fitlet._rows import column_names, remember_features, training_rows
from fitlet._targets import Floats, as_classes, as_targets
from fitlet.svm._base import svm_weights
from fitlet.svm._linear import BaseLinear


class Block(NamedTuple):
    """Some rows as the core takes them. A classifier's targets are places in its own classes."""

    rows: object
    targets: Floats
    weights: Floats | None
    classes: NDArray[Any] | None
    features: int
    names: NDArray[Any] | None


def read_block(blank: BaseLinear, X: Any, y: Any, sample_weight: Any = None) -> Block | None:
    if not X.shape[0] and not len(y):
        return None
    rows, shape = training_rows(X, blank)
    classes, targets = (
        as_classes(y, blank) if is_classifier(blank) else (None, as_targets(y, blank))
    )
    if len(targets) != shape[0]:
        raise ValueError(f"a block of X has {shape[0]} rows, but that of y has {len(targets)}")
    weights = svm_weights(sample_weight, shape[0])
    return Block(rows, targets, weights, classes, shape[1], column_names(X))


def _summary(block: Block | None) -> Block | None:
    """Return the block without its rows, and with the weight of each class, or of all rows."""
    if block is None:
        return None
    places = block.targets * (block.classes is not None)
    totals = np.bincount(places.astype(int), block.weights).astype(float)
    return block._replace(rows=None, targets=np.empty(0), weights=totals)


def _answer(
    block: Block, blank: BaseLinear, classes: NDArray[Any] | None, question: tuple[Any, ...]
) -> Floats:
    targets, count = block.targets, 0
    if classes is not None and block.classes is not None:
        places = classes.searchsorted(block.classes).astype(float)
        targets, count = places[targets.astype(int)], len(classes)
    score, weights, direction = question
    options = blank._options(classes)
    return _core.answer_linear(
        score, weights, direction, block.rows, targets, count, options, block.weights
    )


def _extents(block: Block, coef: Floats) -> Floats:
    return _core.linear_extents(block.rows, coef)


def _weigh_classes(blank: BaseLinear, summaries: list[Any]) -> NDArray[Any]:
    """Return the classes of all blocks, and turn "balanced" into numbers."""
    classes, places = np.unique(
        np.concatenate([each.classes for each in summaries]), return_inverse=True
    )
    totals = np.bincount(places, np.concatenate([each.weights for each in summaries]))
    if np.count_nonzero(totals) < 2:
        raise ValueError("a classifier needs rows of at least 2 classes, but has only one class")
    if isinstance(blank.class_weight, str):
        weighed = classes[totals > 0]
        factors = compute_class_weight(
            blank.class_weight, classes=weighed, y=weighed, sample_weight=totals[totals > 0]
        )
        blank.class_weight = dict.fromkeys(classes.tolist(), 1.0)
        blank.class_weight.update(zip(weighed.tolist(), factors, strict=True))
    return classes


def fit_linear(estimator: BaseLinear, blocks_of: Callable[[Callable[..., Any]], list[Any]]) -> None:
    """`blocks_of` returns a delayed call of a function on each block's X, y and weights."""
    blank = clone(estimator)
    if not blank._objective()[0].startswith("squared"):
        raise ValueError(f"fitlet.dask.fit needs a squared loss, got loss={blank.loss!r}")
    # The scheduler keeps the recipe of each block, and makes it again if its worker is lost.
    recipes = blocks_of(lambda *parts: read_block(blank, *parts))
    blocks = persist(*recipes)
    found = delayed([delayed(_summary)(block) for block in blocks]).compute()
    weighed = [each is not None and each.weights.any() for each in found]
    summaries = [each for each in found if each is not None]
    if not summaries:
        raise ValueError("X has no rows")
    if not any(weighed):
        raise ValueError("sample_weight is zero for every row; at least one must be above zero")
    first = summaries[0]
    if any(
        each.features != first.features or not np.array_equal(each.names, first.names)
        for each in summaries
    ):
        raise ValueError("the blocks of X differ in their columns")
    classes = _weigh_classes(blank, summaries) if is_classifier(blank) else None
    used = [block for block, counts in zip(blocks, weighed, strict=True) if counts]

    def ask(*question: Any) -> Floats:
        shared = [delayed(each, traverse=False) for each in (blank, classes, question)]
        sums = [delayed(_answer)(block, *shared) for block in used]
        # A fixed tree of sums gives the same digits wherever the blocks are.
        while len(sums) > 1:
            pairs = zip(sums[::2], sums[1::2], strict=False)
            sums = [delayed(operator.add)(*pair) for pair in pairs] + sums[len(sums) // 2 * 2 :]
        return sums[0].compute()

    count = 0 if classes is None else len(classes)
    parts = _core.fit_linear_in_parts(ask, first.features, count, blank._options(classes))
    extents = delayed(_extents)(used[0], parts[0]).compute()
    estimator._take_fit(parts, classes)
    estimator._extents = extents
    remember_features(estimator, first.names, first.features)
