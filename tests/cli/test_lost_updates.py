"""Running a command twice, or beside another program, neither loses rows nor doubles them."""

import os
import shutil
import subprocess

import numpy as np
import pytest

import fitlet

PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | {"text": True}
LINES = [f"{u},{v},{y}\n" for u, v, y in np.random.default_rng(0).normal(size=(200, 3)).round(3)]


def rows(first, end):
    return "u,v,y\n" + "".join(LINES[first:end])


def rows_in(cli, model):
    return cli.json("info", model)["rows"]


@pytest.fixture
def base(cli):
    cli.run("ridge", cli.write("base.csv", rows(0, 50)), "-o", "base")
    return cli.folder / "base"


@pytest.mark.parametrize("model", ["base", "absent"])
@pytest.mark.usefixtures("base")
def test_a_stream_goes_on_from_its_output(cli, model):
    cli.run("stream", model, "-o", "live", input=rows(50, 190))
    assert (
        "going on from live" in cli.run("stream", model, "-o", "live", input=rows(190, 200)).stderr
    )
    assert (rows_in(cli, "base"), rows_in(cli, "live")) == (50, 200 if model == "base" else 150)


@pytest.mark.usefixtures("base")
def test_a_stream_replaces_no_other_file(cli):
    cli.run("ridge", "-", "-o", "other", input=rows(50, 150))
    for output in ("other", "base.csv"):
        before = (cli.folder / output).read_bytes()
        assert "would be lost" in cli.error("stream", "base", "-o", output, input=rows(150, 160))
        assert (cli.folder / output).read_bytes() == before
    cli.run("stream", "base", "-o", cli.write("empty", ""), input=rows(150, 160))
    assert rows_in(cli, "empty") == 60


@pytest.mark.usefixtures("base")
def test_streams_from_one_base_are_merged_once_if_asked(cli):
    for name, first in (("a", 50), ("b", 100)):
        cli.run("stream", "base", "-o", name, input=rows(first, first + 50))
    assert "--same-start" in cli.error("merge", "a", "b", "-o", "all")
    assert cli.json("merge", "a", "b", "--same-start", "-o", "all")["rows"] == 200
    assert "same shard" in cli.error("merge", "all", "a", "--same-start", "-o", "all")
    cli.run("unlearn", "all", "base.csv", "-o", "all")
    cli.run("ridge", "-", "-o", "whole", input=rows(0, 150))
    merged, whole = (fitlet.load(cli.folder / name).coef_ for name in ("all", "whole"))
    np.testing.assert_allclose(merged, whole)


@pytest.mark.parametrize("classes", [False, True])
def test_a_table_is_one_shard_whatever_its_fills_categories_and_classes_come_to(cli, classes):
    random = np.random.default_rng(0)
    lines = [
        f"{'' if n % 5 == 2 else random.normal()},{['oak', 'elm', 'ash'][n % (2 + n // 150)]},"
        f"{['well', 'ill', 'cured'][n // 2 % (2 + n // 150)] if classes else random.normal()}\n"
        for n in range(200)
    ]
    cli.run("ridge", "-", "-o", "young", input="x,tree,y\n" + "".join(lines[:12]))
    cli.run("ridge", "-", "-o", "old", input="x,tree,y\n" + "".join(lines))
    cli.run("stream", "live", input="x,tree,y\n" + "".join(lines))
    for pair in (("young", "old"), ("live", "young"), ("old", "live")):
        assert "same shard" in cli.error("merge", *pair, "-o", "all")


def test_merging_a_folder_twice_is_refused_and_a_new_shard_is_added_in_place(cli):
    for name, first in zip("abc", (0, 50, 100), strict=True):
        cli.run("ridge", "-", "-o", name, input=rows(first, first + 50))
    for output in ("all", "again"):
        cli.run("merge", "a", "b", "-o", output)
    assert (cli.folder / "all").read_bytes() == (cli.folder / "again").read_bytes()
    cli.run("stream", "b", input=rows(150, 200))
    for models in (["a", "all", "b"], ["c", "b", "all"], ["c", "c"]):
        assert "same shard" in cli.error("merge", *models, "-o", "all")
    assert cli.json("merge", "all", "c", "-o", "all")["rows"] == 150


@pytest.mark.parametrize(
    "command",
    [
        "ridge base.csv --resume base",
        "ridge base.csv --alpha 2",
        "svm base.csv",
        "merge base other",
        "unlearn base few.csv",
        "select base 1",
        "export other",
    ],
)
def test_a_run_that_cannot_print_its_report_has_replaced_nothing(cli, base, command):
    cli.run("ridge", "-", "-o", "other", input=rows(50, 100))
    cli.write("few.csv", rows(0, 5))
    before = base.read_bytes(), set(cli.folder.iterdir())
    with open("/dev/full", "w") as full:
        assert "saved" not in cli.error(*command.split(), "-o", "base", stdout=full)
    reader, writer = os.pipe()
    os.close(reader)
    with cli.start(*command.split(), "-o", "base", "-q", stdout=writer) as run:
        assert run.wait() != 0
    os.close(writer)
    assert (base.read_bytes(), set(cli.folder.iterdir())) == before


@pytest.mark.usefixtures("base")
def test_a_stream_that_fails_after_saving_has_its_own_exit_code(cli):
    with open("/dev/full", "w") as full:
        cli.run("stream", "base", input="1,2,\n", stdout=full, code=1)
        cli.run("stream", "base", input="1,2,3\n", stdout=full, code=3)
    assert rows_in(cli, "base") == 51


def test_a_stream_undoes_no_other_programs_save(cli, base):
    cli.run("ridge", "-", "-o", "other", input=rows(50, 60))
    with cli.start("stream", "base", **PIPES) as stream:
        stream.stdin.write("1,2,3\n")
        stream.stdin.flush()
        stream.stdout.readline()
        with pytest.raises(OSError, match="another fitlet command"):
            fitlet.load(cli.folder / "other").save(base)
        shutil.copy(cli.folder / "other", base)
        assert "base.unsaved" in stream.communicate()[1]
    assert (stream.returncode, rows_in(cli, "base"), rows_in(cli, "base.unsaved")) == (1, 10, 51)


@pytest.mark.usefixtures("base")
def test_a_stream_whose_rows_were_all_bad_fails(cli):
    assert "every row was bad" in cli.error("stream", "base", "-o", "out", input="1,2,x\n1,x,3\n")
    assert not (cli.folder / "out").exists()
    cli.run("stream", "base", input="1,2,x\n1,2,\n")
    cli.run("stream", "base", input="")
