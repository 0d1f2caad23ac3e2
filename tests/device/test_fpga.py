"""The RTL against the host's trainer. Each build of the core is used for many problems."""

import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

import fitlet
from cortex_m import ROOT
from paper_sets import GENERAL_CORE
from papers.svm_table_3 import PAPER_HARDWARE

SMALL_CORE = ["--max-rows", 64, "--max-features", 23, "--max-words", 2048, "--predict"]
SMALL_CORE += ["--max-classes", 7]


def write(cli, X, y):
    np.savetxt(cli.folder / "rows.csv", np.column_stack([X, y]), "%.17g", ",")
    return ["rows.csv", "--task", "classify"]


def write_test_rows(cli, X, y, seed):
    """An odd or an even number, with training rows and inputs that must be clamped among them."""
    random = np.random.default_rng(seed)
    rows = X[random.integers(len(X), size=3 + seed % 4)]
    rows[1:] += random.choice([0, 0.3, -0.6, 5, -1e12, 1e12], rows[1:].shape, p=[0.5] + [0.1] * 5)
    np.savetxt(
        cli.folder / "test.csv", np.column_stack([rows, np.resize(y, len(rows))]), "%.17g", ","
    )
    return ["--test", "test.csv"]


def random_problem(seed):
    """Some have only a few levels, and so equal rows and ties."""
    random = np.random.default_rng(seed)
    rows, features = random.integers(4, 64), [1, 23, 5, 12, 7, 16][seed % 6]
    X = random.random((rows, features))
    y = np.arange(rows) % [2, 7, 2, 3, 4][seed % 5]
    return (np.round(2 * X) if seed % 2 else X), y, 2.0 ** [0, -2, 3, -16, 15, -1, 1][seed % 7]


def test_the_benchmarks_are_bit_exact_in_a_fiftieth_of_the_papers_cycles(cli, sets):
    for name, case in sets.items():
        data = [*write(cli, case.X, case.y), "-C", case.C, "--gamma", case.gamma]
        run = cli.json("fpga", "run", *data, *GENERAL_CORE, "--build-dir", "core", "-o", "model")
        m, d = case.X.shape
        assert run["matches_host"]
        assert run["cycles"] / run["iterations"] <= (m * (9 * d + 18) + 17) / 50
        assert run["cycles"] / 50e6 <= PAPER_HARDWARE[name] / 10

        host = fitlet.FixedPointSVC(case.C, case.gamma).fit(case.X, case.y)
        assert run["iterations"] == host.n_iter_
        assert (fitlet.load(cli.folder / "model").dual_coef_ == host.dual_coef_).all()
        plan = cli.json("fpga", "plan", *data)
        assert plan["cycles"] == run["cycles"]
        assert plan["paper_cycles_per_iteration"] == m * (9 * d + 18) + 17
        assert (plan["fits"], plan["reconfiguration_pays"]) == (True, False)


def test_the_core_fits_the_papers_area(cli, pets):
    area = cli.json("fpga", "synth", pets, *GENERAL_CORE)
    assert 1000 < area["luts"] <= 2878
    assert 1000 < area["flip_flops"] <= 2878
    assert area["dsps"] <= 48
    assert area["block_rams"] <= 72
    assert area["kernel_luts"] > area["optimiser_luts"] > 0
    plan = cli.json("fpga", "plan", pets, *GENERAL_CORE)
    for name in ("luts", "flip_flops", "dsps", "block_rams"):
        assert plan[f"estimated_{name}"] == pytest.approx(area[name], rel=0.1)


def run_random_problems(cli, core):
    """Return the ways in which they ended."""
    endings = set()
    for seed in range(14):
        X, y, gamma = random_problem(seed)
        options = [*write(cli, X, y), *core, "-C", 1.9, "--gamma", gamma]
        options += ["--max-iter", 3 if seed == 5 else -1, "--tol", 0.004 if seed % 3 else 0.001]
        options += [[], ["--class-weight", "0=0.3"], ["--class-weight", "1=0.05"]][seed // 2 % 3]
        test = write_test_rows(cli, X, y, seed)
        run = cli.json("fpga", "run", *options, *test, "--stress", seed + 1, "--build-dir", "core")
        assert (run["matches_host"], run["predictions_match_host"]) == (True, True), seed
        assert cli.json("fpga", "plan", *options)["cycles"] == run["cycles"]
        endings |= {name for name in ("converged", "stalled", "overflowed") if run[name]}
    return endings


def test_the_widest_word_on_one_lane_is_bit_exact_under_stress(cli):
    core = [*SMALL_CORE, "--fixed", "2.30", "--lanes", 1]
    assert run_random_problems(cli, core) >= {"converged", "overflowed"}

    # A support vector's 23 words serve two rows and six pairs of classes at once.
    data = write(cli, np.random.default_rng(0).random((63, 23)), np.arange(63) % 7)
    run = cli.json("fpga", "run", *data, *core, "--build-dir", "core")
    assert (run["predictions_match_host"], run["predict_rows"]) == (True, 63)
    assert run["predict_cycles_per_row"] < 1.3 * run["support_vectors"] * 23 / 2
    plan = cli.json("fpga", "plan", *data, *core)
    assert plan["predict_cycles"] == pytest.approx(run["predict_cycles"], rel=0.01)


def test_a_narrow_word_on_many_lanes_is_bit_exact_and_stalls_as_the_host_does(cli):
    core = [*SMALL_CORE, "--fixed", "4.9", "--guard-bits", 0, "--lanes", 17]
    core += ["--input-frac-bits", 3, "--input-int-bits", 2]
    assert run_random_problems(cli, core) >= {"converged", "stalled"}
    # Those stalled when their step rounded to 0. This one runs out of patience.
    data = write(cli, np.random.default_rng(0).integers(0, 2, (64, 16)), np.arange(64) % 2)
    options = ["-C", 7, "--gamma", 0.125, "--tol", 0.004, "--build-dir", "core"]
    run = cli.json("fpga", "run", *data, *core, *options)
    assert (run["matches_host"], run["stalled"]) == (True, True)
    assert run["iterations"] > 16 * 64 + 4096


def test_reconfiguration_is_bit_exact_but_not_without_isolation(cli):
    core = [*SMALL_CORE, "--fixed", "6.14", "--lanes", 4, "--reconfigure", "--bitstream-bytes", 800]
    for seed in range(4):
        X, y, gamma = random_problem(seed)
        options = [*write(cli, X, y), *core, "--gamma", gamma]
        run = cli.json("fpga", "run", *options, "--stress", seed + 1, "--build-dir", "core")
        assert (run["matches_host"], run["predictions_match_host"]) == (True, True)
        # Two loads of 100 cycles an iteration, and none after the last.
        assert run["reload_share"] * run["cycles"] == pytest.approx(200 * run["iterations"])
        assert cli.json("fpga", "plan", *options)["cycles"] == run["cycles"]

    bench = subprocess.check_output(["build/testbench"], cwd=cli.folder / "core", text=True)
    assert "PASS" in bench
    switch = cli.folder / "core/rtl/fitlet_isolation.sv"
    switch.write_text(switch.read_text().replace("block_i : '0", "block_i : block_i"))
    broken = subprocess.run(["make", "-C", cli.folder / "core"], capture_output=True, text=True)
    assert broken.returncode != 0
    assert "FAIL" in broken.stdout


def test_adult_trains_from_external_memory_near_the_ports_bandwidth(cli, data_dir):
    core = ["--external", "--input-frac-bits", 0, "--max-rows", 2048, "--max-features", 123]
    core += ["--predict", "--max-classes", 7]
    X, y = load_svmlight_file(data_dir / "libsvm/a1a", n_features=123)
    options = [*write(cli, X.toarray(), y), *core, "--gamma", 0.125]
    test = write_test_rows(cli, X.toarray(), y, 0)
    run = cli.json("fpga", "run", *options, *test, "--build-dir", "core")
    assert (run["matches_host"], run["predictions_match_host"]) == (True, True)
    assert run["converged"]
    assert run["port_utilisation"] > run["port_payload_share"] >= 0.8
    assert cli.json("fpga", "plan", *options)["cycles"] == pytest.approx(run["cycles"], rel=0.02)
    assert not cli.json("fpga", "plan", "rows.csv")["fits"]
    for seed in range(3):
        options = [*write(cli, *random_problem(seed)[:2]), *core, "--build-dir", "core"]
        assert cli.json("fpga", "run", *options, "--stress", seed + 1)["matches_host"]


def test_a_run_gives_the_hosts_model_and_scores_and_a_waveform(cli, pets):
    options = [pets, "--fixed", "4.12", "--class-weight", "cat=0.25", "--test", "-"]
    options += ["--pos-label", "cat"]
    piped = {"input": pets.read_text()}
    run = cli.json("fpga", "run", *options, "--lanes", 2, "-o", "m", "--waveform", "w.vcd", **piped)
    host = cli.json("svm", *options, "-o", "host", **piped)
    assert (cli.folder / "m").read_bytes() == (cli.folder / "host").read_bytes()
    assert (run["confusion"], run["predictions_match_host"]) == (host["confusion"], True)
    assert run["positive_class"] == host["positive_class"] == "cat"
    assert "u_selector" in (cli.folder / "w.vcd").read_text()


@pytest.mark.parametrize(
    "core",
    [
        [],
        ["--reconfigure", "--external", "--lanes", 40, "--predict", "--max-classes", 256],
        ["--fixed", "2.1", "--lanes", 1, "--input-frac-bits", 0, "--predict"],
        ["--fixed", "30.2", "--lanes", 64, "--input-int-bits", 30, "--max-rows", 100000],
    ],
)
def test_generated_rtl_passes_lint(cli, pets, core):
    cli.run("fpga", "generate", pets, "-o", "my core; $(x)", *core)
    folder = cli.folder / "my core; $(x)"
    top = ["-y", "rtl", "vendor/fitlet_svm_axi.v"]
    subprocess.run(
        ["verilator", "--lint-only", "-Wall", "--unroll-count", "1024", *top],
        cwd=folder,
        check=True,
    )


def test_generating_again_leaves_no_image_of_the_earlier_model(cli, pets):
    for core, images in (["--predict"], 6), ([], 3):
        cli.run("fpga", "generate", pets, "-o", "core", *core)
        assert len(list(cli.folder.glob("core/images/*"))) == images


def test_fusesoc_builds_from_the_core_file(cli, pets):
    cli.run("fpga", "generate", pets, "-o", "core", "--clock-mhz", 80)
    fusesoc = [sys.executable, "-m", "fusesoc.main", "--cores-root", "core", "run"]
    options = {"cwd": cli.folder, "check": True, "capture_output": True}
    options["env"] = os.environ | {
        "XDG_CACHE_HOME": str(cli.folder),
        "XDG_DATA_HOME": str(cli.folder),
    }
    subprocess.run([*fusesoc, "--target=lint", "fitlet:svm:core"], **options)
    vivado = [
        "--setup",
        "--target=synth",
        "--tool=vivado",
        "fitlet:svm:core",
        "--part=xc7a35tcsg324-1",
    ]
    subprocess.run([*fusesoc, *vivado], **options)
    (constraints,) = cli.folder.glob("build/**/*.xdc")
    assert "-period 12.500 [get_ports aclk]" in constraints.read_text()


def test_the_region_can_be_empty_or_hold_either_block(cli, pets):
    """As a vendor's flow builds it. Yosys refuses an instance whose ports its module lacks."""
    cli.run("fpga", "generate", pets, "-o", "core", "--reconfigure", "--fixed", "3.4")

    def blocks(define, top):
        script = f"read_verilog -sv -defer {define} rtl/*.sv; hierarchy -check -top {top}; ls"
        log = subprocess.check_output(["yosys", "-p", script], cwd=cli.folder / "core", text=True)
        return [name for name in ("optimiser", "kernel") if name in log.split(" modules:")[-1]]

    assert blocks("-DFITLET_EMPTY_REGION", "fitlet_svm") == []
    assert blocks("", "fitlet_region -chparam HasKernel 0") == ["optimiser"]
    assert blocks("", "fitlet_region -chparam HasOptimiser 0") == ["kernel"]


def test_the_driver_is_strict_c99():
    strict = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-fsyntax-only"]
    subprocess.run(["cc", *strict, ROOT / "rtl/driver/fitlet_svm_model.h"], check=True)


def test_mistakes_are_named(cli, pets):
    bare = {"env": os.environ | {"PATH": str(cli.folder)}}
    assert "apt-get install verilator" in cli.error("fpga", "run", pets, **bare)
    assert "apt-get install yosys" in cli.error("fpga", "synth", pets, **bare)
    assert "install nextpnr-ice40" in cli.error("fpga", "synth", pets, "--device", "hx8k", **bare)
    assert "yowasp-nextpnr" in cli.error("fpga", "synth", pets, "--device", "lfe5u25f", **bare)
    assert "no partial" in cli.error("fpga", "plan", pets, "--device", "lfe5u25f", "--reconfigure")
    assert "name a new folder" in cli.error("fpga", "generate", pets, "-o", ".")
    assert "cannot make the folder" in cli.error("fpga", "generate", pets, "-o", "pets.csv/core")
    assert "has a space" in cli.error("fpga", "run", pets, "--build-dir", "my core")
    assert "power of two" in cli.error("sweep", pets, "--gamma", 0.3, code=2)
    assert "power of two" in cli.error("fpga", "plan", pets, "--gamma", 0.3, code=2)
    assert "lanes from 1 to 53" in cli.error("fpga", "plan", pets, "--external", "--lanes", 54)
