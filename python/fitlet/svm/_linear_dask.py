"""Carries the core's questions about a linear SVM to blocks of rows on a Dask scheduler."""

import operator
from typing import Any

from dask.delayed import delayed
from numpy.typing import NDArray
from sklearn.base import clone

from fitlet import _core
from fitlet._rows import remember_features
from fitlet._targets import Floats
from fitlet.svm._dask_blocks import Block, BlocksOf, survey
from fitlet.svm._linear import BaseLinear


def _answer(
    block: Block, blank: BaseLinear, classes: NDArray[Any] | None, question: Floats
) -> Floats:
    targets, count = block.targets_among(classes), 0 if classes is None else len(classes)
    options = blank._options(classes)
    return _core.answer_linear(question, block.rows, targets, count, options, block.weights)


def _extents(block: Block, coef: Floats) -> Floats:
    return _core.linear_extents(block.rows, coef)


def fit_linear(estimator: BaseLinear, blocks_of: BlocksOf) -> None:
    blank = clone(estimator)
    if not blank._objective()[0].startswith("squared"):
        raise ValueError(f"fitlet.dask.fit needs a squared loss, got loss={blank.loss!r}")
    if "scale" in (blank.C, blank.intercept_scaling):
        raise ValueError("fitlet.dask.fit needs numbers for C and intercept_scaling, not 'scale'")
    used, summaries, classes = survey(blank, blocks_of)
    first = summaries[0]

    def ask(question: Floats) -> Floats:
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
