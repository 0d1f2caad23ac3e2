"""Models of a given size, exported and run on whole test sets under QEMU."""

import ctypes
import subprocess

import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_svmlight_file, load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cortex_m
import fitlet
from device.exported import apply, on_avr
from fitlet import CompactSVC, CompactSVR

WINE, GRAPE = load_wine(return_X_y=True)
BODY, PROGRESS = load_diabetes(return_X_y=True, scaled=False)
SCORES = """
    int64_t features[M_FEATURES], scores[M_SCORES];
    %s;
    m_scores_scaled(features, scores, 0);
    for (int k = 0; k < M_SCORES; ++k) out[k] = ldexp((double)scores[k], -M_SCORE_FRAC_BITS);"""
FROM_REALS = SCORES % "m_features_real(x, features)"


@pytest.fixture(scope="module")
def digits(data_dir):
    """A model of 2 KB, and the test rows and labels, which are whole numbers."""
    (X, y), (rows, labels) = (
        load_svmlight_file(str(data_dir / f"more/pendigits{part}.gz")) for part in ("", ".t")
    )
    model = CompactSVC(max_bytes=2048, random_state=0).fit(X[:1500].toarray(), y[:1500])
    return model, rows.toarray(), labels


def scores_of(model, rows):
    scores = model.decision_function(rows) if hasattr(model, "classes_") else model.predict(rows)
    return scores.reshape(len(rows), -1)


@pytest.mark.parametrize(("core", "most_instructions"), [("m4", 3), ("m0", 12)])
def test_a_whole_test_set_has_the_hosts_bits_within_the_budgets(
    core, most_instructions, digits, tmp_path
):
    model, rows, labels = digits
    sizes = fitlet.export(model, tmp_path / "m.h")
    run, scores = cortex_m.predict_exported(core, tmp_path, rows)
    assert (scores == model.decision_function(rows)).all()
    assert np.mean(np.array(run.values["predicted"]) != labels) < 0.06
    assert run.values["predicted"] == model.predict(rows).tolist()
    assert 1900 < sizes["table_bytes"] <= 2048
    # QEMU's count of instructions is exact, so this is no timing.
    assert run.instructions("prediction") <= most_instructions * sizes["table_bytes"]

    image = cortex_m.exported_alone(core, tmp_path)
    assert sizes["table_bytes"] < image.flash <= sizes["table_bytes"] + 2560
    assert image.values["stack"][0] <= sizes["ram_bytes"]
    assert not [name for name in image.symbols if name.startswith(("__aeabi_f", "__aeabi_d"))]


def test_wide_rows_in_four_bits_have_the_hosts_bits_on_every_processor(tmp_path):
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 1200)
    rows = (random.normal(size=(3, 261))[labels] + random.normal(size=(1200, 261))) * 9 + 99
    rows = rows.round()
    model = CompactSVC(max_bytes=2400, random_state=0).fit(rows, labels)
    assert fitlet.export(model, tmp_path / "m.h")["table_bytes"] <= 2400
    header = (tmp_path / "m.h").read_text()
    assert "M_CENTER_BITS 4" in header
    assert "m_projection" in header
    rows[:2] = [[0], [255]]
    for core in cortex_m.CORES:
        assert (
            cortex_m.predict_exported(core, tmp_path, rows[:60])[1] == scores_of(model, rows[:60])
        ).all()
    assert on_avr(tmp_path, 'board_report("failures", m_self_test());')[0]["failures"] == 0


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (CompactSVR(max_bytes=900), BODY, PROGRESS * 1e-7 + 5),
        (CompactSVC(max_bytes=4000), np.add(WINE, [1.7e9] + 12 * [0]), GRAPE == 1),
        (make_pipeline(StandardScaler(), CompactSVC(max_bytes=600)), WINE, GRAPE),
    ],
    ids=["small targets", "a timestamp", "a scaler"],
)
def test_reals_and_integers_of_any_size_give_the_hosts_bits(model, X, y, tmp_path):
    X = np.round(X * 2**12) / 2**12
    fitlet.export(model.fit(X[::2], y[::2]), tmp_path / "m.h")
    rows = np.vstack([X, X[0] * 1e3, X[0] * -1e3, 0 * X[0]])
    expected = scores_of(model, rows)
    assert len(np.unique(expected)) > 20
    assert (apply(tmp_path, FROM_REALS, rows, expected.shape[1], "double") == expected).all()
    for bits in 12, 20:
        call = SCORES % f"m_features(x, {bits}, features)"
        found = apply(tmp_path, call, rows * 2**bits, expected.shape[1], "int64_t")
        assert (found == expected).all()


def test_the_budget_holds_a_tables_fills_and_categories(cli):
    random = np.random.default_rng(0)
    kinds, sizes = random.integers(0, 4, 200), random.normal(size=200).round(2)
    sizes[::9] = np.nan
    lines = [
        f"{'pqrs'[k]},{s},{'yes' if (s > 0) == (k < 2) else 'no'}"
        for k, s in zip(kinds, sizes, strict=True)
    ]
    cli.write("rows.csv", "\n".join(["kind,size,label", *lines, ""]))
    cli.run("svm", "rows.csv", "--max-bytes", 300, "-o", "model")
    assert 280 < cli.json("export", "model", "-o", "m.h")["table_bytes"] <= 300
    call = """const char *names[] = {"p", "q", "r", "s"};
        x[0] = (double)m_category(0, names[(int)x[0]]);
        out[0] = m_label(m_predict_real(x, 0))[0] == 'y';"""
    found = apply(cli.folder, call, np.column_stack([kinds, sizes]), 1, "double")
    expected = cli.json("predict", "model", "rows.csv")["predictions"]
    assert found.ravel().tolist() == [label == "yes" for label in expected]


@pytest.mark.parametrize("classes", [2, 3])
def test_a_number_of_centres_exports_as_floats_with_probabilities(classes, tmp_path):
    model = CompactSVC(n_centers=9, probability=True, random_state=0).fit(WINE, GRAPE % classes)
    fitlet.export(model, tmp_path / "m.h", precision=["float", "double"][classes % 2])
    call = """m_real scores[M_SCORES], p[M_CLASSES];
        m_scores(x, scores);
        m_probabilities(scores, p);
        for (int k = 0; k < M_CLASSES; ++k) out[k] = p[k];
        out[M_CLASSES] = (double)m_predict(x);"""
    expected = np.column_stack([model.predict_proba(WINE), model.predict(WINE)])
    np.testing.assert_allclose(apply(tmp_path, call, WINE, classes + 1), expected, atol=1e-4)


def test_the_last_layer_adapts_on_the_device_as_on_the_host(digits, tmp_path):
    model, rows, labels = digits
    # The pen's tablet has shifted.
    rows = rows[:1500] + np.tile([30, 0], 8)
    labels = labels[:1500]
    fitlet.export(model, tmp_path / "m.h")
    (tmp_path / "adapt.cpp").write_text("""#include "fitlet/embedded/last_layer.hpp"
        #include "m.h"
        static fitlet::embedded::LastLayer<float, M_REGRESSORS, M_SCORES> layer;
        extern "C" int start() { return int(layer.start()); }
        extern "C" int step(const int64_t* input, int label, float (&scores)[M_SCORES]) {
          float kernels[M_REGRESSORS];
          if (!m_last_layer(input, 0, kernels, scores)) return -1;
          if (label >= 0) return int(layer.learn_class(kernels, scores, label));
          return int(layer.correct(kernels, scores));
        }""")
    command = ["c++", "-std=c++11", "-shared", "-fPIC", f"-I{cortex_m.ROOT / 'include'}"]
    subprocess.run([*command, "adapt.cpp", "-o", "adapt.so"], cwd=tmp_path, check=True)
    device = ctypes.CDLL(tmp_path / "adapt.so")
    assert device.start() == 0
    scores = np.zeros((1000, 10), np.float32)
    inputs = rows.astype(np.int64)
    for row, label in zip(inputs[:500], labels[:500], strict=True):
        assert device.step(row.ctypes, int(label), scores.ctypes) == 0
    pairs = zip(inputs[500:], scores, strict=True)
    found = np.array([device.step(row.ctypes, -1, out.ctypes) for row, out in pairs])

    fitlet.save(model, tmp_path / "model")
    host = fitlet.load(tmp_path / "model").partial_fit(rows[:500], labels[:500])
    # The host rounds its adapted weights to 8 bits again, and the device does not.
    assert np.mean(found == host.predict(rows[500:])) > 0.98
    change = scores - model.decision_function(rows[500:])
    assert np.std(host.decision_function(rows[500:]) - scores) < 0.1 * np.std(change)
    before = np.mean(model.predict(rows[500:]) != labels[500:])
    assert np.mean(found != labels[500:]) < before / 2
