"""The covariance of ridge's weights, and what follows from it, against dense linear algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fitlet
from fitlet import GroupedRidge, OnlineRidge

RANDOM = np.random.default_rng(0)


def problem(rows, features):
    X = RANDOM.normal(size=(rows, features)) @ RANDOM.normal(size=(features, features)) + 3
    return X, X @ RANDOM.normal(size=features) + RANDOM.normal(size=rows)


# One tile, several, and fewer rows than features.
@pytest.mark.parametrize("shape", [(60, 4), (90, 19), (30, 45)])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_posterior_is_that_of_the_normal_equations(shape, intercept):
    X, y = problem(*shape)
    model = OnlineRidge(300.0, fit_intercept=intercept).fit(X[:-1], y[:-1])
    if shape[0] > shape[1]:
        model.learn_one(X[-1], y[-1])
    else:
        model.fit(X, y)
    Z = X - intercept * X.mean(0)
    C = np.linalg.inv(Z.T @ Z + 300 * np.eye(shape[1]))
    leverage = np.einsum("ij,jk,ik->i", Z, C, Z) + intercept / len(y)
    variance = np.sum((y - model.predict(X)) ** 2) / (len(y) - leverage.sum())
    assert_allclose(model.leverage(X), leverage, rtol=1e-9)
    assert_allclose(model.covariance_, variance * C, rtol=1e-7, atol=1e-12)
    assert_allclose(model.coef_std_, np.sqrt(variance * C.diagonal()), rtol=1e-8)
    assert model.predict_one(X[0], True)[1] == pytest.approx(np.sqrt(variance * (1 + leverage[0])))


@pytest.mark.parametrize("forgetting", [1.0, 0.95])
def test_standard_errors_are_the_spread_of_the_weights_over_many_samples(forgetting):
    X = np.tile(problem(80, 2)[0], (3000, 1))
    y = X @ [1, -2] + RANDOM.normal(0, 3, len(X))
    model = GroupedRidge(1e-6, forgetting=forgetting).fit(X, y, np.arange(len(X)) // 80)
    # Forgetting's factor is exact only for rows that are all alike.
    assert_allclose(model.coef_std_.mean(0), model.coef_.std(0), rtol=0.1)


def test_draws_have_the_mean_and_covariance_and_repeat_by_their_seed():
    X, y = problem(80, 3)
    one, two = OnlineRidge().fit(X, y), OnlineRidge().fit(X, np.c_[-3 * y, y])
    grouped = GroupedRidge().fit(np.r_[X[:9], X], np.r_[y[:9], y], [1] * 9 + [0] * 80)
    whiten = np.linalg.inv(np.linalg.cholesky(one.covariance_)).T
    for draws in (
        one.sample_coef(20_000, 1),
        *(m.sample_coef(20_000, 1)[:, 1] for m in (two, grouped)),
    ):
        z = (draws - one.coef_) @ whiten
        assert_allclose(z.T @ z / len(z), np.eye(3), atol=0.04)
    assert_allclose(two.covariance_, [9 * one.covariance_, one.covariance_])
    assert_array_equal(one.sample_coef(None, 5), one.sample_coef(2, 5)[0])
    generator = np.random.default_rng(0)
    assert (one.sample_coef(1, generator) != one.sample_coef(1, generator)).all()
    known = one.sample_coef(4, 5, noise_std=2 * one.noise_std_) - one.coef_
    assert_allclose(known, 2 * (one.sample_coef(4, 5) - one.coef_))
    for bad in ({"size": -1}, {"size": 10**15}, {"noise_std": 0}, {"noise_std": np.inf}):
        with pytest.raises(ValueError, match=r"size|draws|noise_std"):
            one.sample_coef(**bad)


@pytest.mark.parametrize(
    "options",
    [{}, {"forgetting": 0.9}, {"window": 3}, {"random_features": 6}, {"huber": 2.0}],
    ids=str,
)
def test_prequential_deviations_are_those_from_just_before_each_row(options):
    X, y = problem(40, 3)
    Y = np.c_[y, RANDOM.normal(size=40)]
    mean, std = OnlineRidge(**options).prequential(X, Y, return_std=True)
    assert (std[0] == np.inf).all()
    model = OnlineRidge(**options).learn_one(X[0], Y[0])
    for row in range(1, 40):
        expected = np.squeeze(model.predict(X[[row]], return_std=True))
        assert_allclose((mean[row], std[row]), expected, rtol=1e-7)
        assert_allclose(model.predict_one(X[row], return_std=True), expected, rtol=1e-7)
        model.learn_one(X[row], Y[row])


def test_info_and_a_loaded_model_give_standard_errors_in_the_datas_units(cli):
    X, y = problem(50, 2)
    np.savetxt(cli.folder / "d.csv", np.c_[X, y], delimiter=",", header="a,b,y", comments="")
    expected = OnlineRidge(1e-9).fit(X, y)
    for scale in ("standard", "none"):
        cli.run("ridge", "d.csv", "--alpha", 1e-9, "--scale", scale, "-o", "m")
        assert_allclose(list(cli.json("info", "m")["coef_std"]["y"].values()), expected.coef_std_)
    assert cli.lines("info", "m")[-3].split() == [
        "a",
        f"{expected.coef_[0]:.6g}",
        f"{expected.coef_std_[0]:.6g}",
    ]
    found = fitlet.load(cli.folder / "m").prequential(X, y, return_std=True)
    assert_allclose(found, expected.prequential(X, y, return_std=True))
