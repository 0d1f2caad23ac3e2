"""The embedded learners through their calls for C, built with -Ofast, and their saved states."""

import ctypes
import functools
import itertools
import subprocess
import zlib

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import Ridge
from sklearn.preprocessing import minmax_scale

import cortex_m
import fitlet
from fitlet import FixedPointSVC, OnlineRidge

OK, RUNNING, BAD_FORMAT, BAD_OPTION = 0, 1, 4, 5
BAD_INPUT, BAD_LABELS, BAD_SIZE, BAD_STATE, BAD_VERSION = range(7, 12)
WINE, GRAPE = load_wine(return_X_y=True)
ORDER = np.random.default_rng(0).permutation(len(WINE))
BYTES, GRAPE = np.round(128 * minmax_scale(WINE[ORDER])).astype(np.uint8), GRAPE[ORDER]
SOURCE = """#define FITLET_DEFINE_LEARNERS
    #include "fitlet/embedded/c_learners.h"
    #include "fitlet/embedded/last_layer.hpp"
    FITLET_RIDGE(ridge, float, 3, 1)
    FITLET_RIDGE(other, float, 2, 1)
    FITLET_SVM(svm, uint8_t, 13, 178, 3, 6, 18, 7, 2, 0)
    FITLET_SVM(small, uint8_t, 13, 12, 3, 6, 18, 7, 2, 0)
    FITLET_SVM(coarse, uint8_t, 13, 12, 3, 6, 18, 6, 2, 0)
    FITLET_SVM(with_sign, int8_t, 13, 12, 3, 6, 18, 7, 2, 0)
    extern "C" size_t most_saved() { return small_object.most_saved_bytes(); }
    extern "C" size_t save_counts(uint8_t* state) {
      using namespace fitlet::embedded;
      static const uint8_t counts[] = {10, 200}, labels[] = {0, 1};
      int32_t memory[fixed_svm_words(2)];
      FixedSvm<uint8_t, 0> svm;
      const auto settings = FixedSvmSettings::from(FixedFormat::of(6, 18, 0, 9), 1, -6);
      svm.start(settings, counts, 1, labels, 2, memory);
      svm.train();
      svm.save(state, 99);
      return svm.saved_bytes();
    }
    extern "C" int learn(const float* rows, long count, long repeats) {
      for (long at = 0; at < count * repeats; ++at) {
        const float* const row = rows + at % count * 4;
        if (const int status = ridge_learn_one(row, row + 3, 1)) return status;
      }
      return 0;
    }
    extern "C" int adapt(const float (*kernels)[3], const float* y, int rows, float (*out)[1]) {
      using namespace fitlet::embedded;
      LastLayer<float, 3, 1> layer;
      int refused = layer.start_regression(1) != Status::ok;
      for (int i = 0; i < rows; ++i)
        refused += layer.learn_value(kernels[i], 0, y[i]) != Status::ok;
      for (int i = 0; i < rows; ++i) layer.correct(kernels[i], out[i]);
      return refused;
    }
    extern "C" void erase(int first) {
      for (size_t at = first; at < sizeof ridge_object; ++at) ((uint8_t*)&ridge_object)[at] = 255;
    }"""


@pytest.fixture(scope="module")
def device(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learners")
    (folder / "learners.cpp").write_text(SOURCE)
    command = ["c++", "-std=c++11", "-Wall", "-Wextra", "-Werror", "-pedantic", "-nostdinc++"]
    command += ["-Ofast", "-fPIC", f"-I{cortex_m.ROOT / 'include'}", "-c", "learners.cpp"]
    subprocess.run(command, cwd=folder, check=True)
    # Linked without -Ofast, which would make this whole process flush small numbers to zero.
    subprocess.run(["cc", "-shared", "learners.o", "-o", "learners.so"], cwd=folder, check=True)
    library = ctypes.CDLL(folder / "learners.so")
    library.ridge_start.argtypes = [ctypes.c_float, ctypes.c_int, ctypes.c_float]
    library.ridge_coef.restype = ctypes.POINTER(ctypes.c_float)
    for learner in "ridge", "other", "svm", "small", "coarse", "with_sign":
        calls = ["start", "load", "save"]
        if learner in ("svm", "small"):
            calls += ["add", "train", "keep_support_vectors", "make_room", "remove"]
        for name in calls:
            getattr(library, f"{learner}_{name}").restype = ctypes.c_uint8
    return library


def rows_of(seed, count=300, slopes=(1, -2, 3), mixing=0.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 3))
    X[:, 1] += mixing * X[:, 0]
    return np.column_stack([X + 5, X @ slopes + random.normal(size=count) / 4]).astype(np.float32)


def learn(device, rows, repeats=1):
    return device.learn(rows.ctypes, ctypes.c_long(len(rows)), ctypes.c_long(repeats))


def saved(device, learner):
    state = ctypes.create_string_buffer(getattr(device, f"{learner}_saved_bytes")())
    assert getattr(device, f"{learner}_save")(state, ctypes.c_size_t(len(state))) == OK
    return state.raw


def load(device, learner, state):
    return getattr(device, f"{learner}_load")(state, ctypes.c_size_t(len(state)))


def opened(state, path):
    path.write_bytes(state)
    return fitlet.load(path)


def test_float_ridge_goes_on_learning_long_after_a_row_is_below_its_rounding(device, tmp_path):
    # Weights of 2^-12 and 1 are as 2^24 rows and 2^12: each later row changes no float by itself.
    first, later = rows_of(0, 4096), rows_of(1, 4096, slopes=(2, 1, 0), mixing=0.8)
    assert device.ridge_start(1, 1, 1) == OK
    for row in first:
        device.ridge_learn_one(row.ctypes, row[3:].ctypes, ctypes.c_float(2**13))
    assert learn(device, later, 1024) == OK
    rows = np.vstack([first, later]).astype(float)
    exact = Ridge().fit(rows[:, :3], rows[:, 3], np.repeat([2**13, 1024], 4096))
    model = opened(saved(device, "ridge"), tmp_path / "state")
    assert np.abs(exact.coef_ - [1, -2, 3]).min() > 0.2
    np.testing.assert_allclose(model.coef_, exact.coef_, atol=1e-3)
    np.testing.assert_allclose(model.intercept_, exact.intercept_, atol=5e-3)


def test_what_is_not_finite_is_refused(device):
    assert device.ridge_start(np.nan, 1, 1) == device.ridge_start(1, 1, np.nan) == BAD_OPTION
    assert device.ridge_start(1, 1, 1) == learn(device, rows_of(0)) == OK
    before = saved(device, "ridge")
    for bad in np.nan, np.inf, -np.inf:
        for place in range(4):
            rows = rows_of(1, 1)
            rows[0, place] = bad
            assert learn(device, rows) == BAD_INPUT
    assert saved(device, "ridge") == before


def test_a_glitch_that_float_cannot_hold_beside_the_other_rows_is_refused(device):
    rows = rows_of(0, 3000)
    assert device.ridge_start(1, 1, 1) == learn(device, rows[:20]) == OK
    before = saved(device, "ridge")
    for places in [0], [0, 1, 2], [0, 1, 2, 3]:
        glitch = rows_of(1, 1)
        glitch[0, places] = 0xFFFFFFFF
        assert learn(device, glitch) == BAD_INPUT
    assert saved(device, "ridge") == before
    # The whole range of a 24-bit converter is still learned.
    rows[20, :3] = 2**24
    assert learn(device, rows[20:]) == OK
    exact = Ridge(solver="svd").fit(rows[:, :3].astype(float), rows[:, 3])
    np.testing.assert_allclose(device.ridge_coef()[:3], exact.coef_, atol=1e-2)


def test_a_timestamp_is_centred_exactly(device):
    rows = rows_of(0, 20000)
    rows[:, 0] = np.round(rows[:, 0]) + 2**23
    assert device.ridge_start(1, 1, 1) == learn(device, rows) == OK
    exact = Ridge().fit(rows[:, :3].astype(float), rows[:, 3])
    np.testing.assert_allclose(device.ridge_coef()[:3], exact.coef_, atol=1e-3)


def test_a_saved_ridge_goes_on_bit_for_bit_and_a_damaged_one_is_refused(device, tmp_path):
    assert device.ridge_start(0.5, 1, 0.9) == learn(device, rows_of(0)) == OK
    older = saved(device, "ridge")
    assert learn(device, rows_of(1)) == OK
    newer = saved(device, "ridge")
    assert zlib.crc32(newer[:-4]).to_bytes(4, "little") == newer[-4:]
    assert load(device, "ridge", older + b"\xff" * 9) == learn(device, rows_of(1)) == OK
    assert saved(device, "ridge") == newer

    for cut in range(len(newer)):
        for rest in b"", b"\xff" * len(newer), bytes(len(newer)), older[cut:]:
            if not (damaged := older[:cut] + rest).startswith(older):
                assert load(device, "ridge", damaged) == BAD_STATE
        if (torn := newer[:cut] + older[cut:]) not in (older, newer):
            assert load(device, "ridge", torn) == BAD_STATE
    future = older[:4] + b"\x02" + older[5:-4]
    future += zlib.crc32(future).to_bytes(4, "little")
    assert load(device, "ridge", future) == BAD_VERSION
    assert load(device, "other", older) == load(device, "svm", older) == BAD_SIZE
    assert saved(device, "ridge") == newer
    for state, message in (older[:-1], "damaged"), (future, "later fitlet"):
        with pytest.raises(ValueError, match=message):
            opened(state, tmp_path / "state")


@pytest.mark.parametrize("first_erased", [0, 60, 120])
def test_an_object_overwritten_with_erased_flash_is_noticed(first_erased, device):
    assert device.ridge_start(1, 1, 1) == learn(device, rows_of(0)) == OK
    device.erase(first_erased)
    assert learn(device, rows_of(1, 1)) == BAD_STATE
    page = ctypes.create_string_buffer(b"the last good save", 999)
    assert device.ridge_save(page, ctypes.c_size_t(999)) == BAD_STATE
    assert page.value == b"the last good save"


def test_a_fleets_states_merge_to_the_fit_of_all_rows_and_none_counts_twice(device, cli):
    for name, seed in ("a", 0), ("b", 1):
        assert device.ridge_start(0.1, 1, 1) == learn(device, rows_of(seed)) == OK
        (cli.folder / name).write_bytes(saved(device, "ridge"))
    assert learn(device, rows_of(2)) == OK
    (cli.folder / "later_b").write_bytes(saved(device, "ridge"))
    assert cli.json("info", "a")["alpha"] == 0.1
    cli.run("merge", "a", "b", "-o", "fleet")
    rows = np.vstack([rows_of(0), rows_of(1)]).astype(float)
    host = OnlineRidge(0.1).fit(rows[:, :3], rows[:, 3])
    found = fitlet.load(cli.folder / "fleet").predict(rows[:, :3], return_std=True)
    np.testing.assert_allclose(found, host.predict(rows[:, :3], return_std=True), atol=1e-4)
    assert "rows" in cli.error("merge", "b", "later_b", "-o", "twice")


def test_neither_a_young_state_nor_one_of_a_constant_target_counts_twice(device, tmp_path):
    rows = rows_of(0)
    rows[:, 3] = 1
    assert device.ridge_start(1, 1, 1) == OK
    states = []
    for part in np.split(rows, [1, 5, 15, 50]):
        assert learn(device, part) == OK
        states.append(saved(device, "ridge"))
        assert device.ridge_start(1, 1, 1) == load(device, "ridge", states[-1]) == OK
    for first, second in itertools.product(states, repeat=2):
        model = opened(first, tmp_path / "first")
        with pytest.raises(ValueError, match="count twice"):
            model.merge(opened(second, tmp_path / "second"))


def test_devices_with_coarse_readings_and_a_constant_target_have_their_own_names(device, tmp_path):
    rng = np.random.default_rng(0)
    models = []
    for _ in range(30):
        rows = np.zeros((20, 4), np.float32)
        rows[:, 0] = rng.integers(500, 520, 20)
        assert device.ridge_start(1, 1, 1) == learn(device, rows) == OK
        models.append(opened(saved(device, "ridge"), tmp_path / "state"))
    assert functools.reduce(fitlet.OnlineRidge.merge, models).n_samples_seen_ == 600


def test_saves_that_grew_apart_from_one_page_do_not_merge_but_young_devices_do(device, tmp_path):
    assert device.ridge_start(1, 1, 1) == learn(device, rows_of(9, 10)) == OK
    page, models = saved(device, "ridge"), []
    for seed in 0, 1:
        assert load(device, "ridge", page) == learn(device, rows_of(seed, 30)) == OK
        models.append(opened(saved(device, "ridge"), tmp_path / "state"))
    with pytest.raises(ValueError, match="count twice"):
        models[0].merge(models[1])
    assert device.ridge_start(1, 1, 1) == learn(device, rows_of(2, 1)) == OK
    fleet = models[0].merge(opened(saved(device, "ridge"), tmp_path / "state"))
    rows = np.vstack([rows_of(9, 10), rows_of(0, 30), rows_of(2, 1)]).astype(float)
    np.testing.assert_allclose(fleet.coef_, Ridge().fit(rows[:, :3], rows[:, 3]).coef_, atol=1e-4)


def test_a_state_that_was_exported_from_a_fleet_merges_with_none_of_it(device, tmp_path):
    states = []
    for seed in 0, 1:
        assert device.ridge_start(1, 1, 1) == learn(device, rows_of(seed)) == OK
        states.append(saved(device, "ridge"))
    fleet = opened(states[0], tmp_path / "a").merge(opened(states[1], tmp_path / "b"))
    fitlet.export(fleet, tmp_path / "m.h", precision="float", state=True)
    (tmp_path / "main.cpp").write_text("""#include <stdio.h>
        #include "fitlet/embedded/online_ridge.hpp"
        #include "m.h"
        int main() {
          static fitlet::embedded::OnlineRidge<float, 3> ridge;
          unsigned char page[ridge.saved_bytes()];
          m_restore(ridge);
          ridge.save(page, sizeof page);
          fwrite(page, 1, sizeof page, stdout);
        }""")
    subprocess.run(["c++", f"-I{cortex_m.ROOT / 'include'}", "main.cpp"], cwd=tmp_path, check=True)
    restored = opened(subprocess.check_output(tmp_path / "a.out"), tmp_path / "restored")
    for name in "ab":
        with pytest.raises(ValueError, match="count twice"):
            restored.merge(fitlet.load(tmp_path / name))


def test_the_last_layer_is_little_moved_by_wild_targets_and_follows_real_changes(device):
    random = np.random.default_rng(1)
    rare = np.arange(2000) % 20 == 7
    kernels = np.column_stack([random.random((2000, 2)), rare]).astype(np.float32)
    sound = 2 * kernels[:, 0]
    targets = sound + random.normal(size=2000)

    def misses(targets, expected):
        out = np.zeros(2000, np.float32)
        refused = device.adapt(kernels.ctypes, targets.astype(np.float32).ctypes, 2000, out.ctypes)
        assert refused == np.isnan(targets).sum()
        return np.abs(out - expected).max()

    rows = np.arange(2000)
    for wild in rows < 2, rows % 8 == 0, (rows >= 300) & (rows < 340):
        for mark in -999, 0xFFFFFFFF, np.nan:
            assert misses(np.where(wild, mark, targets), sound) < 0.5
    for change in 100, 30 * rare:
        assert misses(targets + change, sound + change) < 1


def add(device, first, end):
    return {device.svm_add(BYTES[row].ctypes, int(GRAPE[row])) for row in range(first, end)}


def decisions(device):
    values, clamped = np.zeros((len(BYTES), 3), np.int64), ctypes.c_uint32()
    for row, out in zip(BYTES, values, strict=True):
        device.svm_predict(row.ctypes, out.ctypes, ctypes.byref(clamped))
    return values / 2**22


def test_the_svm_weighs_classes_as_the_host_does_and_its_state_opens_there(device, tmp_path):
    weights = {0: 0.25, 1: 3.0, 2: 0.05}
    host = FixedPointSVC(2, input_frac_bits=7, class_weight=weights).fit(BYTES / 128, GRAPE)
    class_c = np.round(2**19 * np.array(list(weights.values()))).astype(np.int32)
    assert device.svm_start(class_c.ctypes) == OK
    assert add(device, 0, 178) == {OK}
    assert device.svm_train(-1) == OK
    expected = host.pair_decisions(BYTES / 128)
    assert (decisions(device) == expected).all()
    assert np.abs(host.dual_coef_[:, GRAPE[host.support_] == 2]).max() == class_c[2] / 2**18

    state = saved(device, "svm")
    read = opened(state, tmp_path / "state")
    assert (read.pair_decisions(BYTES / 128) == expected).all()
    assert (read.n_iter_, read.converged_) == (host.n_iter_, True)
    assert device.svm_start(None) == load(device, "svm", state) == OK
    assert (decisions(device) == expected).all()
    assert saved(device, "svm") == state
    assert load(device, "svm", state[:200] + b"\xff" * len(state)) == BAD_STATE


def test_the_svm_drops_rows_takes_more_and_goes_on_from_its_solution(device, tmp_path):
    assert device.svm_start(None) == OK
    assert add(device, 0, 1) == {OK}
    assert device.svm_train(-1) == BAD_LABELS
    assert add(device, 1, 170) == {OK}
    assert device.svm_keep_support_vectors() == RUNNING
    assert device.svm_train(-1) == OK
    before = decisions(device)
    first = opened(saved(device, "svm"), tmp_path / "state")
    assert device.svm_keep_support_vectors() == OK
    assert device.svm_rows() == len(first.support_) < 150
    assert (decisions(device) == before).all()

    assert add(device, 170, 178) == {OK}
    assert device.svm_remove(ctypes.c_size_t(0)) == OK
    while (status := device.svm_train(7)) == RUNNING:
        pass
    assert status == OK
    kept = [
        *np.sort(FixedPointSVC(2, input_frac_bits=7).fit(BYTES[:170] / 128, GRAPE[:170]).support_)[
            1:
        ],
        *range(170, 178),
    ]
    afresh = FixedPointSVC(2, input_frac_bits=7).fit(BYTES[kept] / 128, GRAPE[kept])
    # Both stop within a tolerance of 0.001 of the same optimum.
    np.testing.assert_allclose(decisions(device), afresh.pair_decisions(BYTES / 128), atol=3e-3)
    assert opened(saved(device, "svm"), tmp_path / "state").n_iter_ < afresh.n_iter_

    assert device.svm_add(np.full(13, 129, np.uint8).ctypes, 0) == BAD_INPUT
    assert device.svm_add(BYTES[0].ctypes, 3) == BAD_LABELS
    assert add(device, 0, 178) == {OK, BAD_SIZE}


def test_a_full_svm_keeps_every_class_through_a_long_run_of_one(device, tmp_path):
    firsts = [np.flatnonzero(grape == GRAPE)[0] for grape in (1, 2)]
    assert device.small_start(None) == OK
    for row in [*firsts, *np.flatnonzero(GRAPE == 0)]:
        assert (
            device.small_make_room() == device.small_add(BYTES[row].ctypes, int(GRAPE[row])) == OK
        )
        assert device.small_train(-1) == (BAD_LABELS if row in firsts else OK)
    values, clamped = np.zeros(3, np.int64), ctypes.byref(ctypes.c_uint32())
    assert [device.small_predict(BYTES[row].ctypes, values.ctypes, clamped) for row in firsts] == [
        1,
        2,
    ]
    vectors = len(opened(saved(device, "small"), tmp_path / "state").support_)
    # A support vector takes 13 inputs, a label and two coefficients.
    assert device.most_saved() == device.small_saved_bytes() + (12 - vectors) * (13 + 1 + 8)
    # Firmware whose inputs have another unit must not take that state.
    assert load(device, "coarse", saved(device, "small")) == BAD_FORMAT
    assert load(device, "with_sign", saved(device, "small")) == BAD_SIZE


def test_the_host_reads_unsigned_counts_in_a_signed_format(device, tmp_path):
    state = ctypes.create_string_buffer(99)
    assert device.save_counts(state) <= 99
    model = opened(state.raw, tmp_path / "state")
    assert sorted(model.support_vectors_.ravel()) == [10, 200]
