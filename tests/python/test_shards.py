"""A merge counts no shard twice, and refuses none that is separate."""

import copy
import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fitlet import OnlineRidge, OnlineRidgeClassifier, OnlineRidgeCV

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 3))
Y = X @ [1.0, -2.0, 0.5] + RANDOM.normal(size=400)


def by_rows(model, rows, targets):
    for row, target in zip(rows, targets, strict=True):
        model.learn_one(row, target)
    return model


WAYS = {
    "fit": lambda rows, y: OnlineRidge().fit(rows, y),
    "partial_fit": lambda rows, y: OnlineRidge().partial_fit(rows, y),
    "learn_one": lambda rows, y: by_rows(OnlineRidge(), rows, y),
    "search": lambda rows, y: OnlineRidgeCV([1.0]).fit(rows, y),
    "classes": lambda rows, y: OnlineRidgeClassifier().fit(rows, y),
}


@pytest.mark.parametrize("learn", WAYS.values(), ids=WAYS)
def test_a_shard_is_known_through_copies_merges_and_later_rows(learn):
    y = Y.round()
    a, b, c, d = (learn(X[at : at + 50], y[at : at + 50]) for at in range(0, 200, 50))
    merged = copy.copy(a).merge(copy.copy(b).merge(c))
    merged.unlearn(X[:1], y[:1])
    older = pickle.loads(pickle.dumps(c)).partial_fit(X[200:], y[200:])
    for repeat in (a, b, older, copy.copy(d).merge(b), merged):
        with pytest.raises(ValueError, match="same shard"):
            merged.merge(repeat)
    assert merged.merge(d).n_samples_seen_ == 199


@pytest.mark.parametrize("learn", WAYS.values(), ids=WAYS)
def test_shards_that_begin_with_the_same_idle_rows_are_separate(learn):
    rows, y = X.copy(), Y.round()
    rows[:100] = rows[200:300] = y[:100] = y[200:300] = 0
    assert learn(rows[:200], y[:200]).merge(learn(rows[200:], y[200:])).n_samples_seen_ == 400


@pytest.mark.parametrize("kind", [OnlineRidge, OnlineRidgeClassifier])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_models_that_began_alike_are_merged_once_if_asked(kind, fit_intercept):
    y = Y.round()
    parts = [np.r_[:20, at : at + 50] for at in (50, 100, 150)]
    a, b, c = (by_rows(kind(fit_intercept=fit_intercept), X[part], y[part]) for part in parts)
    with pytest.raises(ValueError, match="same_start"):
        a.merge(b)
    merged = copy.copy(a).merge(b, same_start=True).merge(c, same_start=True)
    for repeat, same_start in itertools.product((a, b, c), (True, False)):
        with pytest.raises(ValueError, match="same shard"):
            merged.merge(repeat, same_start=same_start)
    rows = np.concatenate(parts)
    whole = kind(fit_intercept=fit_intercept).fit(X[rows], y[rows])
    assert_allclose(merged.coef_, whole.coef_, atol=1e-12)


def test_a_shard_whose_rows_were_unlearned_can_come_back():
    a, b = OnlineRidge().fit(X[:200], Y[:200]), OnlineRidge().fit(X[200:], Y[200:])
    merged = OnlineRidge().merge(a).merge(b).unlearn(X[200:], Y[200:])
    with pytest.raises(ValueError, match="same shard"):
        merged.merge(a)
    assert_allclose(merged.merge(b).coef_, OnlineRidge().fit(X, Y).coef_)


def test_a_name_that_came_from_an_unlearned_row_is_given_up():
    first = OnlineRidge().fit(X[:1], Y[:1])
    model = copy.copy(first).partial_fit(X[1:], Y[1:]).unlearn(X[:1], Y[:1])
    # Were this refused, a merge would confirm a guess at the row.
    assert model.merge(first).n_samples_seen_ == 400


@pytest.mark.parametrize("rows", [5, 9, 16, 50])
def test_a_shard_is_known_by_whichever_way_it_is_trained_again_on_more_rows(rows):
    def in_threes(x, y):
        model = OnlineRidge()
        for at in range(0, len(y), 3):
            model.partial_fit(x[at : at + 3], y[at : at + 3])
        return model

    ways = [WAYS[way] for way in ("fit", "learn_one", "search")] + [in_threes]
    for first, second in itertools.product(ways, ways):
        with pytest.raises(ValueError, match="same shard"):
            first(X[:rows], Y[:rows]).merge(second(X[:100], Y[:100]))
    y = (3 * Y).round()
    with pytest.raises(ValueError, match="same shard"):
        by_rows(OnlineRidgeClassifier(), X[:rows], y[:rows]).merge(WAYS["classes"](X, y))


@pytest.mark.parametrize("rows", [1, 3, 10])
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_models_that_grew_from_a_few_rows_are_one_shard(rows, duplicate):
    base = by_rows(OnlineRidge(), X[:rows], Y[:rows])
    a, b = (duplicate(base).partial_fit(X[at : at + 50], Y[at : at + 50]) for at in (50, 100))
    for other in (base, b):
        with pytest.raises(ValueError, match="same shard"):
            a.merge(other)
    assert a.merge(b, same_start=True).n_samples_seen_ == 100 + 2 * rows


def test_shards_with_a_few_equal_first_rows_are_separate():
    a, b = (OnlineRidge().fit(X[part], Y[part]) for part in (np.r_[:60], np.r_[:10, 60:110]))
    assert a.merge(b).n_samples_seen_ == 120
