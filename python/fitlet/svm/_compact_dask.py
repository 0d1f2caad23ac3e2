"""Deals blocks of rows into fair parts, and carries a compact SVM's rounds to them on Dask."""

import math
from typing import Any

import numpy as np
import scipy.sparse
from dask.base import persist
from dask.delayed import delayed
from numpy.typing import NDArray
from sklearn.base import clone

from fitlet import _core
from fitlet._rows import remember_features, training_rows
from fitlet._targets import Floats
from fitlet.svm._compact import BaseCompact
from fitlet.svm._dask_blocks import Block, BlocksOf, survey

#: X as an array or a CSR array, the targets and the weights.
Part = tuple[Any, Floats, Floats]

#: The parts that train side by side in a round. It does not follow the cluster, so that results
#: repeat. More would use more workers, but their mean learns little more than that of these.
_PARTS_PER_ROUND = 8


def _whole(block: Block, classes: NDArray[Any] | None) -> Part:
    X: Any = block.rows
    if block.sparse:
        starts, indices, values, columns = X
        X = scipy.sparse.csr_array((values, indices, starts), (len(block.targets), columns))
    weights = np.ones(len(block.targets)) if block.weights is None else block.weights
    return X, block.targets_among(classes), weights


def _take(part: Part, rows: NDArray[np.intp]) -> Part:
    return part[0][rows], part[1][rows], part[2][rows]


def _deal(part: Part, count: int, seed: int) -> list[Part]:
    order = np.random.default_rng(seed).permutation(len(part[1]))
    return [_take(part, order[first::count]) for first in range(count)]


def _examples(part: Part, most: int) -> Part:
    """Return up to `most` rows of each class."""
    _, targets, weights = part
    own = (np.flatnonzero((targets == each) & (weights > 0)) for each in np.unique(targets))
    return _take(part, np.concatenate([rows[:most] for rows in own]))


def _join(*parts: Part) -> Part:
    X, targets, weights = zip(*parts, strict=True)
    stack: Any = scipy.sparse.vstack if any(map(scipy.sparse.issparse, X)) else np.concatenate
    return stack(X), np.concatenate(targets), np.concatenate(weights)


def _train(
    part: Part, blank: BaseCompact, classes: NDArray[Any] | None, this_round: tuple[Any, ...]
) -> _core.CompactSvm:
    rows, _ = training_rows(part[0], blank)
    return _core.train_compact_part(rows, part[1], part[2], blank._options(classes), *this_round)


def fit_compact(estimator: BaseCompact, blocks_of: BlocksOf) -> None:
    blank = clone(estimator)
    blocks, summaries, classes = survey(blank, blocks_of)
    options = blank._options(classes)
    features, names = summaries[0].features, summaries[0].names
    part_rows = _core.compact_part_rows(1 if summaries[0].sparse else features)
    count = math.ceil(sum(each.size for each in summaries) / part_rows)

    wholes = [delayed(_whole)(block, delayed(classes, traverse=False)) for block in blocks]
    dealt = [delayed(_deal, nout=count)(whole, count, seed) for seed, whole in enumerate(wholes)]
    parts = persist(*(delayed(_join)(*pieces) for pieces in zip(*dealt, strict=True)))
    sample = [parts[0]]
    if count > 1 and classes is not None:
        most = math.ceil(_core.compact_examples_per_class / len(wholes))
        sample += [delayed(_examples)(whole, most) for whole in wholes]
    X, targets, weights = delayed(_join)(*sample).compute()

    side_by_side = min(count, _PARTS_PER_ROUND)
    rounds = 0 if count == 1 else _core.compact_passes * math.ceil(count / side_by_side)

    def train(*this_round: Any) -> list[_core.CompactSvm]:
        shared = [delayed(each, traverse=False) for each in (blank, classes, this_round)]
        first = this_round[2] * side_by_side
        own = [parts[(first + k) % count] for k in range(side_by_side)]
        return delayed([delayed(_train)(part, *shared) for part in own]).compute()

    rows, _ = training_rows(X, blank)
    labels = 0 if classes is None else len(classes)
    svm, warning = _core.fit_compact(rows, targets, weights, labels, options, rounds, train)
    estimator._take_fit(svm, classes, warning)
    remember_features(estimator, names, features)
