import json
import subprocess

import numpy as np
import pytest
from matplotlib import pyplot

from fitlet import plot


@pytest.fixture
def noc(fitlet_command):
    yield lambda *words: json.loads(
        subprocess.check_output([fitlet_command, "noc", *words, "--json", "--quiet"])
    )
    pyplot.close("all")


def test_latency_curves_stop_where_they_saturate(noc, tmp_path):
    sweeps = [
        noc("traffic", "--sweep", "--pattern", pattern, "--warmup=200", "--measure=1000")
        for pattern in ("transpose", "bitcomp")
    ]
    (tmp_path / "sweep.json").write_text(json.dumps(sweeps[1]))
    lines = plot.noc_latency([sweeps[0], tmp_path / "sweep.json"]).lines
    for sweep, curve, wall in zip(sweeps, lines[::2], lines[1::2], strict=True):
        assert list(curve.get_ydata()) == [run["packet_latency"] for run in sweep["runs"][:-1]]
        assert wall.get_xdata()[0] == sweep["saturation_load"]
    with pytest.raises(ValueError, match="fitlet noc ridge"):
        plot.noc_cache_sweep(sweeps)


def test_cache_sweep_is_normalised_to_the_smallest_cache(noc, tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(1).normal(size=(4, 41)))
    report = noc("ridge", tmp_path / "rows.npy", "--mesh=2x2", "--l2=64KB,4KB")
    large, small = report["runs"]
    misses, latency = plot.noc_cache_sweep(report)
    assert misses.lines[0].get_ydata()[0] == 100 * small["global_miss_rate"]
    assert list(latency.lines[0].get_ydata()) == pytest.approx(
        [100, 100 * large["network_latency"] / small["network_latency"]]
    )


def test_heat_map_has_an_arrow_for_each_link(noc):
    run = noc("traffic", "--mesh=3x2", "--measure=1000")
    (arrows,) = plot.noc_links(run).collections
    assert list(arrows.get_array()) == [link["use"] for link in run["links"]]
    ends = np.column_stack([arrows.X + arrows.U, arrows.Y + arrows.V]).round()
    assert list(ends @ [1, 3]) == [link["to"] for link in run["links"]]
