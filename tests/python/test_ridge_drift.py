"""Bad targets and drift: huber, the choice of the forgetting, and selection that goes on."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.linear_model import Ridge

import fitlet.dask
from fitlet import OnlineRidge, OnlineRidgeCV, Tabular

NOISE = 0.1
AGEING = [{}, {"forgetting": 0.99}, {"window": 150}]


def stream(rows=2000, features=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    return X, X @ rng.normal(size=features) + 5 + rng.normal(scale=NOISE, size=rows)


def spoiled(y, size, first=()):
    rows = np.random.default_rng(1).choice(len(y), len(y) // 100, replace=False)
    bad = y.copy()
    bad[[*first, *rows]] += size
    return bad


def drifting(rows=600):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(rows, 3))
    weights = rng.normal(scale=0.05, size=X.shape).cumsum(axis=0)
    return X, (X * weights).sum(axis=1) + rng.normal(scale=0.3, size=rows)


def rmse(predicted, y):
    return np.sqrt(np.mean((predicted - y) ** 2))


def write_table(cli, X, y):
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(cli.folder / "rows.csv", index=False)
    return "rows.csv"


@pytest.mark.parametrize("options", AGEING, ids=str)
@pytest.mark.parametrize("size", [3.0, -1e3, 1e20])
@pytest.mark.parametrize("features", [2, 10, 40])
def test_huber_keeps_the_clean_error_with_bad_targets_from_the_first_row(features, size, options):
    X, y = stream(features=features)
    clean = OnlineRidge(**options).prequential(X, y)
    robust = OnlineRidge(huber=2, **options).prequential(X, spoiled(y, size, first=(0, 5)))
    # Three rows are the fewest that can show one up. Until there are a few for each weight, every
    # sound row that is missing shows in the error.
    assert rmse(robust[3:], y[3:]) < 1.5 * rmse(clean[3:], y[3:])
    start = 3 * (features + 4)
    assert rmse(robust[start:], y[start:]) < 1.1 * rmse(clean[start:], y[start:])


def test_huber_keeps_the_clean_error_on_a_power_plant(data_dir):
    table = pd.read_csv(data_dir / "more/power-plant.csv").to_numpy()
    X, y = table[:, :-1], table[:, -1]
    bad, clean = spoiled(y, 5e3, first=(1,)), rmse(OnlineRidge().fit(X, y).predict(X), y)
    assert rmse(OnlineRidge().fit(X, bad).predict(X), y) > 8 * clean
    assert rmse(OnlineRidge(huber=2).fit(X, bad).predict(X), y) < 1.01 * clean


def test_huber_gives_the_ridge_of_the_documented_weights():
    X, y = stream(600)
    Y = np.c_[spoiled(y, 20, first=(550,)), spoiled(-2 * y, 9, first=(580,))]
    given = np.random.default_rng(3).uniform(0.5, 2, len(y))
    model = OnlineRidge(huber=1.5, window=100)
    sizes = np.abs(model.prequential(X, Y, given) - Y)
    scales = [
        np.quantile(sizes[t - 127 : t], 0.75, axis=0, method="lower") for t in range(500, 601)
    ]
    scales = np.array(scales) / norm.ppf(0.875)
    factors = np.minimum(1, 1.5 * scales[:-1] / sizes[500:]).min(axis=1)
    expected = Ridge().fit(X[500:], Y[500:], given[500:] * factors)
    assert_allclose(model.coef_, expected.coef_, rtol=1e-9)
    assert_allclose(model.noise_std_, scales[-1], rtol=1e-9)


@pytest.mark.parametrize("shift", [2.0, 1e4])
@pytest.mark.parametrize("options", AGEING, ids=str)
def test_huber_follows_a_real_change_of_level(options, shift):
    X, y = stream(4000)
    y[1000:] += shift
    plain = OnlineRidge(**options).prequential(X, y)
    robust = OnlineRidge(huber=2, **options).prequential(X, y)
    assert rmse(robust[2500:], y[2500:]) < 1.1 * rmse(plain[2500:], y[2500:])


@pytest.mark.parametrize("noise", [NOISE, 0.0])
@pytest.mark.parametrize(("rows", "every"), [(128, 8), (3000, 25)])
def test_huber_learns_a_rare_feature_with_a_large_effect(rows, every, noise):
    X, y = stream(rows)
    X[:, 0] = np.arange(rows) % every == 3
    y = 1000 * X[:, 0] + noise * np.random.default_rng(5).normal(size=rows)
    robust = OnlineRidge(huber=2).fit(X, spoiled(y, -1e9))
    assert_allclose(robust.coef_[0], Ridge().fit(X, y).coef_[0], rtol=0.02)


@pytest.mark.parametrize("alpha", [1, 0.1])
@pytest.mark.parametrize("rows", [[20], [20, 30, 40], [500]], ids=str)
def test_a_few_bad_targets_on_a_feature_of_their_own_are_not_learned(rows, alpha):
    X, y = stream(600)
    X = np.c_[X, np.isin(np.arange(600), rows)]
    y[rows] = -9999
    assert abs(OnlineRidge(alpha, huber=2).fit(X, y).coef_[-1]) < 3 * NOISE / alpha


def test_huber_follows_a_change_in_a_rare_feature():
    X, y = stream(3000)
    rare = np.arange(3000) % 20 == 0
    y += rare * np.where(np.arange(3000) < 1000, 1, 200)
    assert OnlineRidge(huber=2, window=500).fit(np.c_[X, rare], y).coef_[-1] > 185


def test_huber_starts_to_learn_after_a_target_that_was_stuck():
    X, y = stream(1000)
    y[:300], y[100] = 0.0, 1e9
    predicted = OnlineRidge(huber=2, window=100).prequential(X, y)
    assert np.abs(predicted[:300]).max() < 1e-9
    assert rmse(predicted[700:], y[700:]) < 1.2 * NOISE


@pytest.mark.parametrize("options", [*AGEING, {"window": 4}, {"random_features": 20}], ids=str)
def test_huber_is_the_same_however_the_rows_are_cut_and_saved(options, tmp_path):
    X, y = stream(400)
    y = spoiled(y, 1e6, first=(0,))
    weights = np.random.default_rng(4).choice([0, 0.5, 1, 2], len(y))
    whole = OnlineRidge(huber=2, **options).fit(X, y, weights)
    sparse = OnlineRidge(huber=2, **options).fit(scipy.sparse.csr_array(X), y, weights)
    single, cut = OnlineRidge(huber=2, **options), OnlineRidge(huber=2, **options)
    for row in zip(X, y, weights, strict=True):
        single.learn_one(*row)
    for rows in np.split(np.arange(len(y)), [1, 2, 7, 50, 51, 200, 390]):
        cut.partial_fit(X[rows], y[rows], weights[rows]).save(tmp_path / "model")
        cut = pickle.loads(pickle.dumps(fitlet.load(tmp_path / "model")))
    for model in (sparse, single, cut):
        assert_allclose(model.predict(X), whole.predict(X), rtol=1e-8, atol=1e-8)


def test_rows_of_weight_zero_take_no_part_in_huber():
    X, y = stream(400)
    counts = np.arange(400) % 3 != 0
    weighted = OnlineRidge(huber=1).fit(X, np.where(counts, y, 1e9), counts)
    assert_allclose(weighted.coef_, OnlineRidge(huber=1).fit(X[counts], y[counts]).coef_, rtol=1e-9)


def test_huber_holds_its_first_rows_only_for_a_while():
    X, y = stream(128)
    model = OnlineRidge(huber=2).fit(X[:127], y[:127])
    assert model.holds_training_rows_
    assert not model.learn_one(X[127], y[127]).holds_training_rows_
    assert X[0, 0].tobytes() not in pickle.dumps(model)


def test_what_huber_cannot_do_is_refused_by_name_and_changes_nothing():
    X, y = stream(60)
    model = OnlineRidge(huber=2).fit(X, y)
    before = pickle.dumps(model)
    for refused in (
        lambda: model.merge(OnlineRidge(huber=2).fit(X + 1, y)),
        lambda: OnlineRidge().fit(X + 1, y).merge(model),
        lambda: OnlineRidge().merge(model),
        lambda: model.unlearn(X[:1], y[:1]),
        lambda: fitlet.dask.fit(OnlineRidge(huber=2), da.from_array(X), da.from_array(y)),
        lambda: OnlineRidge(huber=0).fit(X, y),
        lambda: OnlineRidge(huber=-1).fit(X, y),
        lambda: OnlineRidge().fit(X, y).set_params(huber=2).partial_fit(X, y),
    ):
        with pytest.raises(ValueError, match="huber"):
            refused()
    for x, target in ((X[0], np.inf), (X[0] * np.nan, 1.0)):
        with pytest.raises(ValueError, match=r"(?i)nan|inf"):
            model.learn_one(x, target)
        with pytest.raises(ValueError, match=r"(?i)nan|inf"):
            model.partial_fit([X[1], x], [y[1], target])
    assert pickle.dumps(model) == before


def test_the_command_fits_resumes_and_streams_with_huber(cli):
    X, y = stream(300)
    y = spoiled(y, 1e4, first=(0,))
    expected = OnlineRidge(huber=2).fit(X, y).coef_
    header, *lines = (cli.folder / write_table(cli, X, y)).read_text().splitlines(keepends=True)
    assert cli.json("ridge", "rows.csv", "--huber", 2, "-o", "whole")["huber"] == 2
    cli.run("ridge", "-", "--huber", 2, "-o", "cut", input="".join([header, *lines[:50]]))
    cli.run("ridge", "-", "--resume", "cut", "-o", "cut", input="".join([header, *lines[50:]]))
    cli.run("stream", "live", "--huber", 2, input="".join([header, *lines]))
    for name in ("whole", "cut", "live"):
        assert_allclose(fitlet.load(cli.folder / name).coef_, expected, rtol=1e-9)
    assert "--huber" in cli.error("stream", "live", "--huber", 3, input="", code=2)
    assert "huber" in cli.error("merge", "whole", "cut", "-o", "both")
    assert "huber" in cli.error("export", "whole", "--state", "-o", "model.h")


def errors_of_refits(X, y, alpha, forgetting):
    """With the penalties that the model has at each row, which only the row's number decides."""
    model, errors = OnlineRidge(alpha, forgetting=forgetting), []
    for t in range(1, len(y)):
        penalty = np.diag([*model.learn_one(X[0], 0.0).penalty_, 0])
        Z, weights = np.c_[X[: t + 1], np.ones(t + 1)], forgetting ** np.arange(t)[::-1]
        solved = np.linalg.solve(Z[:t].T * weights @ Z[:t] + penalty, Z[:t].T * weights @ y[:t])
        errors.append((Z[t] @ solved - y[t]) ** 2)
    return np.mean(errors)


def test_cv_picks_the_pair_of_least_prequential_error_and_goes_on_with_it():
    X, y = drifting(200)
    alphas, forgettings = [30.0, 0.3], [1.0, 0.9, 0.5]
    errors = np.array([[errors_of_refits(X, y, a, b) for b in forgettings] for a in alphas])
    row, column = np.unravel_index(errors.argmin(), errors.shape)
    model = OnlineRidgeCV(alphas, forgettings=forgettings).fit(X, y)
    assert (model.alpha_, model.forgetting_) == (alphas[row], forgettings[column]) == (0.3, 0.9)
    assert_allclose(model.prequential_errors_, errors[row], rtol=1e-9)
    expected = OnlineRidge(0.3, forgetting=0.9).fit(X, y).partial_fit(X[:9], y[:9])
    assert_allclose(model.partial_fit(X[:9], y[:9]).coef_, expected.coef_, rtol=1e-9)


def test_the_default_grid_forgets_only_where_the_data_drift(cli):
    assert OnlineRidgeCV(forgettings="auto").fit(*stream(600)).forgetting_ >= 0.995
    assert OnlineRidgeCV().fit(*drifting()).forgetting_ == 1
    X, y = drifting()
    chosen = OnlineRidgeCV(forgettings="auto").fit(X, y)
    assert 0.8 <= chosen.forgetting_ <= 0.95
    table = Tabular(OnlineRidgeCV(forgettings="auto")).fit(X, y)
    assert_allclose(table.predict(X), chosen.predict(X), atol=1e-9)
    report = cli.json("ridge", write_table(cli, X, y), "--forgetting", "auto", "--alpha", "auto")
    assert (report["forgetting"], report["alpha"]) == (chosen.forgetting_, chosen.alpha_)
    chosen.save(cli.folder / "model")
    again = fitlet.load(cli.folder / "model").partial_fit(X, y)
    assert_array_equal(again.prequential_errors_, chosen.prequential_errors_)
    assert again.forgetting_ == chosen.forgetting_


def test_bad_targets_do_not_sway_the_choice_under_huber():
    X, y = drifting()
    chosen = OnlineRidgeCV(forgettings="auto", huber=2).fit(X, spoiled(y, 1e20))
    assert 0.8 <= chosen.forgetting_ <= 0.95


def test_the_command_chooses_a_classifiers_forgetting_by_its_wrong_labels(cli):
    X, y = drifting()
    data, curve = write_table(cli, X, np.where(y > 0, "up", "down")), ("--curve", "curve.csv")
    errors = {
        b: cli.json("ridge", data, "--forgetting", b, *curve)["prequential_error"]
        for b in (1, 0.95, 0.5)
    }
    report = cli.json("ridge", data, "--forgetting", "1,0.95,0.5", *curve)
    assert report["prequential_error"] == errors[report["forgetting"]] == min(errors.values())
    assert "fitlet ridge" in cli.error("stream", "live", "--forgetting", "auto", code=2)


@pytest.mark.parametrize("rows", [5, 31, 300])
@pytest.mark.parametrize("forgetting", [0.3, 0.9, 0.99])
def test_a_selected_model_goes_on_as_if_it_had_only_ever_had_its_features(forgetting, rows):
    X, y = stream(400, 9)
    columns, small = OnlineRidge(forgetting=forgetting).fit(X[:rows], y[:rows]).select(4)
    expected = OnlineRidge(forgetting=forgetting).fit(X[:rows, columns], y[:rows])
    assert small.forgetting == forgetting
    rest = X[rows:, columns], y[rows:]
    assert_allclose(small.prequential(*rest), expected.prequential(*rest), rtol=1e-9)


def test_the_commands_selection_keeps_forgetting_and_huber(cli):
    X, y = stream(400, 6)
    options = ("--forgetting", 0.98, "--huber", 2)
    cli.run("ridge", write_table(cli, X, spoiled(y, 1e6)), *options, "-o", "whole")
    report = cli.json("select", "whole", 5, "-o", "small")
    assert (report["forgetting"], report["huber"]) == (0.98, 2)
    cli.run("ridge", "rows.csv", "--resume", "small", "-o", "small")
    kept = sorted(int(name[1:]) for name in report["selected"])
    rows = X[:, kept], spoiled(y, 1e6)
    expected = OnlineRidge(forgetting=0.98, huber=2).fit(*rows).partial_fit(*rows)
    assert_allclose(fitlet.load(cli.folder / "small").coef_, expected.coef_, atol=1e-3)


@pytest.mark.parametrize(("cells", "share_of_plain_error"), [(1, 0.5), (3, 1.01)])
def test_a_wild_feature_does_not_choose_the_forgetting(cells, share_of_plain_error):
    """One such cell is soon forgotten. Several cost no more than they do without forgetting."""
    X, y = stream(4000)
    X[1000 : 1000 + 500 * cells : 500, 0] = -9999
    chosen, plain = (
        np.std(model.fit(X[:3000], y[:3000]).predict(X[3000:]) - y[3000:])
        for model in (OnlineRidgeCV(forgettings="auto"), Ridge())
    )
    assert chosen < share_of_plain_error * plain


@pytest.mark.parametrize("ageing", [{"forgetting": 0.998}, {"window": 1000}])
def test_huber_follows_a_machine_that_is_mostly_off(ageing):
    rng = np.random.default_rng(0)
    row = np.arange(10_000)
    is_on = row % 100 >= 90
    X = rng.uniform(1, 3, (len(row), 2)) * is_on[:, None]
    y = (np.where(row < 5000, 2, 3) * X[:, 0] - X[:, 1] + rng.normal(0, 0.3, len(row))) * is_on
    model = OnlineRidge(huber=2, **ageing).fit(X, y)
    assert_allclose(model.coef_, [3, -1], atol=0.2)
    assert model.noise_std_ == pytest.approx(0.3, rel=0.3)


@pytest.mark.parametrize("beside", ["ambient", "switch"])
def test_huber_knows_idle_rows_that_have_features(beside):
    rng = np.random.default_rng(0)
    is_on = np.arange(1700) % 210 < 60
    X = rng.normal(5, 1, (len(is_on), 3)) * is_on[:, None]
    y = (X @ [2, -1, 3] + rng.normal(0, 0.3, len(X))) * is_on
    X = np.column_stack([X, rng.normal(20, 2, len(X)) if beside == "ambient" else is_on])
    model = OnlineRidge(huber=2, forgetting=0.99).fit(X, y)
    assert model.noise_std_ == pytest.approx(0.3, rel=0.3)
    assert np.std((model.predict(X) - y)[is_on]) < 0.37


@pytest.mark.parametrize("place", [200, 201, 202])
def test_huber_drops_a_glitch_when_the_machine_first_starts(place):
    rng = np.random.default_rng(0)
    is_on = np.arange(1200) >= 200
    X = rng.normal(5, 1, (len(is_on), 3)) * is_on[:, None]
    y = (X @ [2, -1, 3] + rng.normal(0, 0.3, len(X))) * is_on
    y[place] = 65535
    assert_allclose(OnlineRidge(huber=2).fit(X, y).coef_, [2, -1, 3], atol=0.05)


@pytest.mark.parametrize("share", [0.4, 0.6])
def test_huber_takes_neither_of_two_values_for_bad(share):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 3)), rng.random(3000) < share
    assert OnlineRidge(huber=2).fit(X, y).intercept_ == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize("value", [-999, 0])
def test_a_wild_row_does_not_choose_the_forgetting(value):
    X, y = stream(4000)
    X, y = X + 50, y + 400
    X[1000], y[1000] = value, value
    chosen, plain = (
        np.std(model.fit(X[:3000], y[:3000]).predict(X[3000:]) - y[3000:])
        for model in (OnlineRidgeCV(forgettings="auto"), Ridge())
    )
    assert chosen < 1.01 * plain


def test_a_model_of_one_row_with_weight_says_that_it_holds_it():
    X, y = stream(100)
    assert not OnlineRidge().fit(X, y).holds_training_rows_
    assert OnlineRidge().fit(X, y, np.arange(100) == 5).holds_training_rows_
