"""Exports are compiled strictly, loaded, and compared with the host on every test row."""

import csv
import ctypes
import io
import json
import re
import subprocess

import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

import cortex_m
import fitlet
from device.exported import STRICT, apply, load, on_avr
from fitlet import SVC, SVR, FixedPointSVC, NuSVC, NuSVR, OneClassSVM, OnlineRidge
from fitlet import OnlineRidgeClassifier as Classifier

WINE, GRAPE = load_wine(return_X_y=True)
BODY, PROGRESS = load_diabetes(return_X_y=True, scaled=False)
TWO = np.column_stack([PROGRESS, BODY[:, 0] * BODY[:, 2]])

NOISE = np.random.default_rng(0).normal(size=(400, 6)), np.arange(400) // 2 % 5

# How to get one row's outputs from each kind of model.
CALLS = {
    "value": "out[0] = (double)m_predict(x);",
    "values": "m_real y[2]; m_predict(x, y); out[0] = y[0]; out[1] = y[1];",
    "labels": "int y[M_SCORES]; m_predict(x, y); for (int k = 0; k < M_SCORES; ++k) out[k] = y[k];",
}
CASES = {
    "ridge": (OnlineRidge(), BODY, PROGRESS),
    "ridge, two targets": (make_pipeline(RobustScaler(), OnlineRidge(forgetting=0.99)), BODY, TWO),
    "ridge, random features": (
        make_pipeline(StandardScaler(), OnlineRidge(random_features=40, gamma=0.05)),
        BODY,
        PROGRESS,
    ),
    "ridge, classes": (Classifier(fit_intercept=False), WINE, GRAPE),
    "ridge, labels": (Classifier(), WINE, np.eye(3, dtype=int)[GRAPE]),
    "rbf, two classes": (make_pipeline(StandardScaler(), SVC()), WINE, 1 * (GRAPE == 1)),
    "probabilities": (make_pipeline(MaxAbsScaler(), SVC(probability=True)), WINE, GRAPE),
    "poly": (
        make_pipeline(MinMaxScaler((-1, 2)), StandardScaler(), NuSVC(kernel="poly", coef0=1)),
        WINE,
        GRAPE,
    ),
    "linear": (make_pipeline(StandardScaler(), SVC(kernel="linear")), WINE, GRAPE),
    "linear SVM": (fitlet.LinearSVC(), WINE, GRAPE),
    "linear SVM, two classes": (fitlet.LinearSVC("l1"), WINE, 1 * (GRAPE == 1)),
    "linear SVR": (make_pipeline(StandardScaler(), fitlet.LinearSVR(C=100)), BODY, PROGRESS),
    "sigmoid": (make_pipeline(StandardScaler(), SVR(kernel="sigmoid")), BODY, PROGRESS),
    "sparse": (NuSVR(kernel="laplacian", C=50), 1.0 * (np.quantile(BODY, 0.8, 0) < BODY), PROGRESS),
    "ties": (SVC(kernel="linear", break_ties=True), *NOISE),
    "weighted, probabilities": (SVC(class_weight={1: 9}, probability=True), *NOISE),
    "no vectors": (SVR(), BODY, np.full(len(BODY), 7.0)),
    "outliers": (make_pipeline(StandardScaler(), OneClassSVM(nu=0.2)), WINE, GRAPE),
}


@pytest.mark.parametrize("precision", ["double", "float"])
@pytest.mark.parametrize("name", CASES)
def test_every_row_matches_the_host(name, precision, tmp_path):
    model, X, y = CASES[name]
    model.fit(X[::2], y[::2])
    fitlet.export(model, tmp_path / "m.h", precision=precision)
    expected = model.predict(X[1::2]).reshape(len(X[1::2]), -1)
    call = "value" if y.ndim == 1 else "labels" if y.dtype == int else "values"
    found = apply(tmp_path, CALLS[call], X[1::2], expected.shape[1])
    tolerance = np.abs(expected).max() * (1e-10 if precision == "double" else 1e-5)
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", [fitlet.LinearSVC, Classifier])
def test_a_linear_models_probabilities_match_the_host(kind, classes, tmp_path):
    model = kind(probability=True).fit(WINE, GRAPE % classes)
    fitlet.export(model, tmp_path / "m.h", precision="double")
    call = "m_real scores[M_SCORES]; m_scores(x, scores); m_probabilities(scores, out);"
    found = apply(tmp_path, call, WINE, classes)
    np.testing.assert_allclose(found, model.predict_proba(WINE), atol=1e-10)


def test_float_is_refused_where_it_cannot_tell_a_linear_svms_timestamps_apart(tmp_path):
    seconds = 1.7e9 + np.arange(200.0)[:, None]
    model = fitlet.LinearSVR(intercept_scaling=1e10).fit(seconds, np.arange(200) / 10)
    with pytest.raises(ValueError, match="float"):
        fitlet.export(model, tmp_path / "m.h", precision="float")


FIXED_ROW = """
    int64_t features[M_FEATURES], scores[M_SCORES];
    uint32_t clamped = 0;
    %s;
    m_scores_scaled(features, scores, &clamped);
    for (int k = 0; k < M_SCORES; ++k) out[k] = ldexp((double)scores[k], -M_SCORE_FRAC_BITS);
    out[M_SCORES] = clamped;
    out[M_SCORES + 1] = (double)%s;"""
FROM_REALS = FIXED_ROW % ("m_features_real(x, features)", "m_predict_real(x, 0)")
FROM_INTEGERS = FIXED_ROW % ("m_features(x, 20, features)", "m_predict(x, 20, 0)")


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(MinMaxScaler(), FixedPointSVC()),
        make_pipeline(MinMaxScaler(), FixedPointSVC(frac_bits=12, input_frac_bits=5)),
        make_pipeline(
            StandardScaler(), FixedPointSVC(1, 0.25, input_frac_bits=4, input_int_bits=4)
        ),
        make_pipeline(StandardScaler(), FixedPointSVC(gamma=0.125, frac_bits=26, input_int_bits=4)),
    ],
)
def test_fixed_point_has_the_hosts_bits_from_reals_and_from_integers(model, tmp_path):
    X = np.round(WINE * 2**20) / 2**20
    model.fit(X[::2], GRAPE[::2])
    fitlet.export(model, tmp_path / "m.h")
    rows = np.vstack([X[1::2], X[0] * 1e6, X[0] * -1e6])
    scaled = model[0].transform(rows)
    clamped = [model[1].count_clamped([row]) for row in scaled]
    expected = np.column_stack([model[1].pair_decisions(scaled), clamped, model.predict(rows)])
    assert (apply(tmp_path, FROM_REALS, rows, 5, "double") == expected).all()
    assert (apply(tmp_path, FROM_INTEGERS, rows * 2**20, 5, "int64_t") == expected).all()


ODD = ['say "hi"', "*/ #error /*", "??/", "two\nlines", "Ærø 猫\\", "%s name_x \x017", "x" * 5000]


@pytest.mark.parametrize("training", [["ridge"], ["svm"], ["svm", "--fixed", 6.18]])
def test_columns_and_labels_stay_text(cli, training):
    random = np.random.default_rng(0)
    kinds, sizes = random.integers(0, 7, 140), random.normal(size=140).round(3)
    sizes[::9] = np.nan
    text = io.StringIO()
    rows = [
        [ODD[k], "" if np.isnan(s) else s, ODD[(k + (s > 1)) % 7]]
        for k, s in zip(kinds, sizes, strict=True)
    ]
    csv.writer(text).writerows([[ODD[1] + ODD[0], ODD[2] + ODD[4], "label"], *rows])
    cli.run(training[0], cli.write("odd.csv", text.getvalue()), *training[1:], "-o", "model")
    assert cli.json("export", "model", "-o", "m.h")["flash_bytes"] > 0
    assert (cli.folder / "m.h").read_bytes().isascii()

    call = "m_predict_real(x, 0)" if "--fixed" in training else "m_predict(x)"
    library = load(
        cli.folder,
        f"""const char *name(long input) {{ return m_input_name(input); }}
            const char *label(const char *kind, double size) {{
              const double x[] = {{(double)m_category(0, kind), size}};
              return m_label({call});
            }}""",
    )
    library.name.restype = library.label.restype = ctypes.c_char_p
    assert library.self_test() == 0
    assert library.name(1).decode() == ODD[2] + ODD[4]
    found = [
        library.label(ODD[k].encode(), ctypes.c_double(s)).decode()
        for k, s in zip(kinds, sizes, strict=True)
    ]
    assert found == cli.json("predict", "model", "odd.csv")["predictions"]


def test_headers_compile_unused_together_and_as_cpp(tmp_path):
    source = tmp_path / "unused.c"
    models = [model.fit(X[::4], y[::4]) for model, X, y in CASES.values()]
    models += 2 * [make_pipeline(MinMaxScaler(), FixedPointSVC()).fit(WINE, GRAPE)]
    for index, model in enumerate(models):
        fitlet.export(
            model, tmp_path / f"{index} model.h", precision=["double", "float"][index % 2]
        )
    source.write_text("".join(f'#include "{index} model.h"\n' for index in range(len(models))))
    compile_only = ["-O2", "-c", "-o", tmp_path / "unused.o", source]
    subprocess.run(["cc", *STRICT, *compile_only], check=True)
    subprocess.run(["c++", "-xc++", *STRICT[1:], *compile_only], check=True)
    for core in cortex_m.CORES.values():
        subprocess.run(["arm-none-eabi-gcc", *STRICT, *core.flags, *compile_only], check=True)


@pytest.mark.parametrize(("core", "fixed"), [("m4", False), ("m0", True)])
def test_every_row_matches_on_cortex_m(core, fixed, tmp_path):
    model = make_pipeline(MinMaxScaler(), FixedPointSVC() if fixed else SVC())
    rows = np.round(WINE * 256)
    model.fit(rows[::2] / 256, GRAPE[::2])
    sizes = fitlet.export(model, tmp_path / "m.h", precision="float")
    values = rows[1::2].astype(int) if fixed else rows[1::2] / 256
    source = tmp_path / "main.c"
    source.write_text(f"""#include "board.h"
        #include "m.h"
        __attribute__((section(".samples"))) static const {"int64_t" if fixed else "float"} rows[] =
            {{{",".join(map(str, values.ravel().tolist()))}}};
        int firmware(void) {{
          for (int row = 0; row < {len(values)}; ++row) {{
            board_report("class", m_predict(rows + row * M_INPUTS{", 8, 0" * fixed}));
          }}
          board_report("stack", board_stack_used());
          return m_self_test() != 0;
        }}""")
    run = cortex_m.run(core, tmp_path, [source])
    assert run.values["class"] == model.predict(rows[1::2] / 256).tolist()
    assert run.values["stack"][0] <= sizes["ram_bytes"] + 64
    # The board, the self-test's code and the C library come on top.
    assert 0 < run.flash - sizes["flash_bytes"] - sizes["self_test_bytes"] < 3000
    if fixed:
        assert not [name for name in run.symbols if name.startswith(("__aeabi_f", "__aeabi_d"))]


@pytest.mark.parametrize(("core", "most_instructions"), [("m4", 79), ("m0", 440)])
def test_a_support_vector_of_bytes_takes_few_instructions(core, most_instructions, sets, tmp_path):
    rows = np.round(sets["wdbc"].X * 128)
    model = make_pipeline(MaxAbsScaler(), FixedPointSVC(input_frac_bits=7))
    fitlet.export(model.fit(rows, sets["wdbc"].y), tmp_path / "m.h")
    source = tmp_path / "main.c"
    source.write_text(f"""#include "board.h"
        #include "m.h"
        int64_t features[] = {{{",".join(map(str, rows[0].astype(int).tolist()))}}};
        int firmware(void) {{
          int64_t score;
          const uint64_t start = board_ticks();
          m_scores_scaled(features, &score, 0);
          board_report("prediction_ticks", board_ticks() - start);
          board_report("score", score);
          return m_self_test() != 0;
        }}""")
    run = cortex_m.run(core, tmp_path, [source])
    assert run.values["score"] == [model[1].pair_decisions(rows[:1] / 128)[0, 0] * 2**22]
    assert run.instructions("prediction") <= most_instructions * len(model[1].support_)


@pytest.mark.parametrize(
    "model",
    [
        SVC(probability=True),
        OnlineRidge(random_features=40),
        FixedPointSVC(),
        FixedPointSVC(input_frac_bits=7),
    ],
    ids=repr,
)
def test_an_avr_keeps_the_tables_in_flash(model, tmp_path):
    pipeline = make_pipeline(MinMaxScaler(), model).fit(WINE[::2], GRAPE[::2])
    sizes = fitlet.export(pipeline, tmp_path / "m.h", precision="float")
    reports, static_ram = on_avr(tmp_path, 'board_report("failures", m_self_test());')
    assert reports == {"failures": 0, "exit": 0}
    # The board's texts alone are in RAM.
    assert static_ram < 100 < sizes["table_bytes"] / 10


@pytest.mark.parametrize("training", [["ridge"], ["svm"], ["svm", "--fixed", 6.18]])
def test_missing_values_are_noticed_under_ofast(cli, training):
    random = np.random.default_rng(0)
    kinds, sizes = random.integers(0, 2, 90), random.normal(size=90).round(2) + 3
    labels = np.where(sizes + kinds > 3.5, "yes", "no")
    sizes[::5] = np.nan
    texts = np.where(np.arange(90) % 7 == 3, "", np.array(["p", "q"])[kinds])
    rows = [",".join(map(str, row)) for row in zip(texts, sizes, labels, strict=True)]
    cli.write("rows.csv", "\n".join(["kind,size,label", *rows, ""]))
    cli.run(training[0], "rows.csv", *training[1:], "-o", "model")
    cli.run("export", "model", "-o", "m.h")
    predict = "m_predict_real(x, 0)" if "--fixed" in training else "m_predict(x)"
    inputs = np.column_stack([np.where(texts == "", np.nan, kinds), sizes])
    call = f"out[0] = m_label({predict})[0] == 'y';"
    found = apply(cli.folder, call, inputs, 1, "double", "-Ofast").ravel()
    expected = cli.json("predict", "model", "rows.csv")["predictions"]
    assert found.tolist() == [label == "yes" for label in expected]


def test_what_has_no_fill_value_gives_no_prediction_under_ofast(tmp_path):
    rows = np.tile(WINE[0], (3, 1))
    rows[:2, 4] = np.nan, np.inf
    for model, expected in (SVC(), [-1, -1, 0]), (SVR(), [np.nan, np.nan, 0]):
        pipeline = make_pipeline(StandardScaler(), model).fit(WINE, GRAPE)
        fitlet.export(pipeline, tmp_path / "m.h", precision="float")
        found = apply(tmp_path, CALLS["value"], rows, optimise="-Ofast")
        np.testing.assert_allclose(found.ravel(), expected, atol=0.2)


@pytest.mark.parametrize("optimise", ["-O1", "-Ofast"])
def test_an_input_that_overflows_any_score_gives_no_prediction(optimise, tmp_path):
    X = np.array([[-1, 0], [0, -1e-2], [0, 1e-2]] * 9)
    model = fitlet.OnlineRidgeClassifier(1e-9).fit(X, [0, 1, 2] * 9)
    fitlet.export(model, tmp_path / "m.h", precision="float")
    found = apply(tmp_path, CALLS["value"], [[0, 1], [0, 3e38]], optimise=optimise)
    assert found.ravel().tolist() == [2, -1]


def test_float_holds_a_model_of_thousands_of_vectors_that_cancel(tmp_path):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(4000, 3)), np.repeat([0, 1], 2000)
    X[:, 0] += y / 2
    model = SVC(C=20, gamma=0.02).fit(X, y)
    fitlet.export(model, tmp_path / "m.h", precision="float")
    found = apply(tmp_path, "m_real score; m_scores(x, &score); out[0] = -score;", X[::20])
    np.testing.assert_allclose(found.ravel(), model.decision_function(X[::20]), atol=2e-3)


def test_the_self_test_notices_a_changed_number(tmp_path):
    header = tmp_path / "m.h"
    for model in (SVC(), FixedPointSVC()):
        fitlet.export(make_pipeline(MinMaxScaler(), model).fit(WINE, GRAPE), header)
        header.write_text(
            re.sub(r"(m_intercepts\[3\] FITLET_FLASH = \{\s+)", r"\g<1>1 + ", header.read_text())
        )
        assert load(tmp_path, "").self_test() > 0


@pytest.mark.parametrize(
    ("options", "first", "precision"),
    [
        ({"forgetting": 0.98}, 201, "double"),
        ({}, 6, "double"),
        ({"forgetting": 0.99}, 200, "float"),
    ],
)
def test_a_ridge_model_goes_on_learning_on_the_device(options, first, precision, tmp_path):
    scaler = StandardScaler().fit(BODY)
    ridge = OnlineRidge(**options).fit(scaler.transform(BODY[:first]), TWO[:first])
    fitlet.export(make_pipeline(scaler, ridge), tmp_path / "m.h", precision=precision, state=True)
    (tmp_path / "learn.cpp").write_text("""#include "fitlet/embedded/online_ridge.hpp"
        #include "m.h"
        static fitlet::embedded::OnlineRidge<m_real, M_REGRESSORS, M_SCORES> ridge;
        extern "C" int restore() { return int(m_restore(ridge)); }
        extern "C" int step(const m_real* x, const m_real (&y)[2], m_real (&predicted)[2]) {
          m_real z[M_REGRESSORS];
          m_regressors(x, z);
          ridge.predict_one(z, predicted);
          return int(ridge.learn_one(z, y));
        }""")
    command = ["c++", "-std=c++20", "-shared", "-fPIC", f"-I{cortex_m.ROOT / 'include'}"]
    subprocess.run([*command, "learn.cpp", "-o", "learn.so"], cwd=tmp_path, check=True)
    library = ctypes.CDLL(tmp_path / "learn.so")
    assert library.restore() == 0
    real = np.float32 if precision == "float" else np.float64
    found = np.zeros_like(TWO[first:], real)
    for x, y, out in zip(BODY[first:].astype(real), TWO[first:].astype(real), found, strict=True):
        assert library.step(x.ctypes, y.ctypes, out.ctypes) == 0
    expected = ridge.prequential(scaler.transform(BODY[first:]), TWO[first:])
    np.testing.assert_allclose(found, expected, atol=0.05 if precision == "float" else 1e-8)


def test_random_features_of_timestamps_are_refused_in_float(cli):
    cli.write("log.csv", "time,y\n" + "".join(f"{1.7e9 + 60 * k},{k / 7}\n" for k in range(50)))
    cli.run("ridge", "log.csv", "--random-features", 20, "--gamma", 1e-4, "-o", "m")
    assert "off by" in cli.error("export", "m", "-o", "m.h", "--precision", "float")
    cli.run("export", "m", "-o", "m.h")


def test_random_features_are_refused_in_float_only_if_their_inputs_were_large(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = np.sin(X[:, 0])
    model = OnlineRidge(1e-3, random_features=50, gamma=0.5)
    with pytest.raises(ValueError, match="off by"):
        fitlet.export(model.fit(np.add(X, [1.7e9, 0]), y), tmp_path / "m.h", precision="float")
    fitlet.export(model.fit(X + 20, y), tmp_path / "m.h", precision="float")
    found = apply(tmp_path, CALLS["value"], X + 20)
    np.testing.assert_allclose(found[:, 0], model.predict(X + 20), atol=1e-3)


def test_stored_random_features_of_unknown_size_are_exported_in_double_only(tmp_path):
    model = fitlet.load(cortex_m.ROOT / "tests/model/stored/0.1.0/ridge_random_features.fitlet")
    with pytest.raises(ValueError, match="does not record how large"):
        fitlet.export(model, tmp_path / "m.h", precision="float")
    fitlet.export(model, tmp_path / "m.h")
    assert load(tmp_path, "").self_test() == 0


def table_in(header, name):
    numbers = re.search(rf"m_{name}\[\d+\] FITLET_FLASH = \{{([^}}]*)\}}", header.read_text())[1]
    return np.array(numbers.replace(",", " ").split(), float)


@pytest.mark.parametrize("shape", [(2, 3), (12, 40), (80, 3)])
@pytest.mark.parametrize(
    "model",
    [
        OnlineRidge(),
        OnlineRidge(window=10),
        Classifier(),
        SVC(),
        SVC(gamma=50, kernel="laplacian"),
        SVC(kernel="linear"),
        SVR(kernel="poly", epsilon=0),
        OneClassSVM(),
        FixedPointSVC(),
    ],
    ids=repr,
)
def test_self_test_rows_are_made_up_and_exercise_the_model(model, shape, tmp_path):
    X = np.random.default_rng(0).uniform(size=shape)
    header = tmp_path / "m.h"
    fitlet.export(model.fit(X, np.arange(len(X)) % 2), header)
    rows = table_in(header, "test_inputs").reshape(6, -1)
    if fraction := re.search(r"M_TEST_FRAC_BITS (\d+)", header.read_text()):
        rows /= 2.0 ** int(fraction[1])
    assert np.abs(rows[:, None] - X).min() > 1e-8
    if getattr(model, "kernel", "linear") == "linear" and not fraction:
        assert not np.isin(table_in(header, "centre"), X).any()
    scores = table_in(header, "test_scores").reshape(6, -1)[:, 0]
    assert len(set(scores)) == 6
    assert fraction or np.ptp(scores) > 1e6 * table_in(header, "test_tolerances")[0]


@pytest.mark.parametrize("training", [["ridge"], ["svm"], ["svm", "--fixed", 6.18]])
def test_no_self_test_row_of_categories_is_a_training_row(cli, training):
    rows = [f"{a},{b},{'yes' if a == b else 'no'}" for a in "pqr" for b in "pqr"]
    cli.write("all.csv", "\n".join(["a,b,same", *rows, *rows, ""]))
    cli.run(training[0], "all.csv", *training[1:], "-o", "model")
    cli.run("export", "model", "-o", "m.h")
    inputs = table_in(cli.folder / "m.h", "test_inputs").reshape(6, 2)
    assert ((inputs == -1).sum(axis=1) == 1).all()
    assert load(cli.folder, "").self_test() == 0


def test_what_cannot_be_exported_is_refused_and_the_old_header_stays(tmp_path):
    header = tmp_path / "m.h"
    header.write_text("old")
    seconds = 1.7e9 + np.arange(100.0)[:, None]
    gram = WINE @ WINE.T / 1e6
    for model, options, message in [
        (OnlineRidge().fit(seconds, np.arange(100)), {"precision": "float"}, "off by"),
        (OnlineRidge().fit(BODY, PROGRESS * 1e45), {"precision": "float"}, "float cannot hold"),
        (OnlineRidge(window=50).fit(BODY, PROGRESS), {"state": True}, "window"),
        (OnlineRidge().fit(BODY, PROGRESS), {"name": "a b"}, "name must be"),
        (SVC(kernel="precomputed").fit(gram, GRAPE), {}, "precomputed"),
        (SVC(kernel=lambda a, b: a @ b.T / 1e6).fit(WINE, GRAPE), {}, "callable"),
        (SVC().fit(WINE, GRAPE), {"state": True}, "only a ridge"),
        (make_pipeline(PCA(2), SVC()).fit(WINE, GRAPE), {}, "PCA"),
        (make_pipeline(MinMaxScaler(clip=True), SVC()).fit(WINE, GRAPE), {}, "clip"),
        (OnlineRidge().fit(np.eye(3, 9000), [1, 2, 3]), {"state": True}, "its covariance"),
        (SVC(), {}, "not fitted"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitlet.export(model, header, **options)
    assert header.read_text() == "old"
    fitlet.export(OnlineRidge().fit(seconds, np.arange(100)), header)


@pytest.mark.parametrize(
    ("training", "precision"),
    [
        ("ridge", "double"),
        ("svm", "float"),
        ("svm --fixed 6.18", "integers"),
        ("svm --max-bytes 400", "integers"),
    ],
)
def test_marks_are_gaps_and_categories_go_by_their_codes(cli, training, precision):
    random = np.random.default_rng(0)
    sizes, modes = random.integers(-99, 99, 90) / 16, random.integers(1, 5, 90)
    labels = np.where(sizes + modes > 2, "high", "low")
    sizes[:4] = -999, 0, 99.9, 1e99
    rows = np.column_stack([sizes, modes])
    lines = [f"{s},{m},{label}\n" for s, m, label in zip(sizes, modes, labels, strict=True)]
    cli.write("d.csv", "".join(["size,mode,label\n", *lines]))
    flags = ["--missing", "-999,0,99.9,1e99,n/k", "--categorical", "mode", "-o", "model"]
    cli.run(*training.split(), "d.csv", *flags)
    single = ["--precision", "float"] if precision == "float" else []
    done = cli.run("export", "model", "-o", "m.h", "-q", "--json", *single)
    assert "m_category_of_code(" in done.stderr
    assert "--max-bytes" not in training or json.loads(done.stdout)["table_bytes"] <= 400
    scores = fitlet.load(cli.folder / "model").decision_function(rows)

    predict = {
        "m_real": "m_predict(x)",
        "double": "m_predict_real(x, 0)",
        "int64_t": "m_predict(x, 16, 0)",
    }

    def check(row_type, call, kept, factor=1):
        """Return the size of the last score. The index 4 is past the last, and must give -1."""
        both = f"""x[1] = ({row_type})m_category_of_code(1, (long)in[1]); {call}
                   x[1] = 4; out[1] = (double){predict[row_type]} + 1;"""
        found = apply(cli.folder, both, kept * [factor, 1], 2, row_type)
        assert not found[:, 1].any()
        return np.abs(found[:, 0])

    held = np.arange(90) != 3  # Only a double holds 1e99.
    if precision == "integers":
        call = """int64_t f[M_FEATURES], s[1]; %s; m_scores_scaled(f, s, 0);
                  out[0] = ldexp((double)s[0], -M_SCORE_FRAC_BITS);"""
        assert (check("double", call % "m_features_real(x, f)", rows) == abs(scores)).all()
        found = check("int64_t", call % "m_features(x, 16, f)", rows[held], 2**16)
    else:
        call = "m_real s[M_SCORES]; m_scores(x, s); out[0] = (double)s[M_SCORES - 1];"
        found = check("m_real", call, rows[held])
    np.testing.assert_allclose(found, abs(scores[held]), atol=1e-4)
