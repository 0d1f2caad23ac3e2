"""`fitlet stream` reads its rows as the other commands read a file."""

import signal
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose

X = np.random.default_rng(0).normal(size=(150, 2)).round(2)
ROWS = [f"{a},{b},{2 * a - 3 * b:.2f}\n" for a, b in X]
BODY = "".join(ROWS)
PLAIN = "a,b,y\n" + BODY
PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | {"text": True}
LAYOUTS = {
    "pandas": "0,1,2\n" + BODY,
    "tabs": PLAIN.translate(str.maketrans(",.", "\t,")),
    "bars": PLAIN.translate(str.maketrans(",.", "|,")),
    "r": '"a","b","y"\n' + "".join(f'"{n}",{row}' for n, row in enumerate(ROWS)),
}


def assert_learned_as_by_ridge(cli, text, *flags):
    whole = cli.json("ridge", "-", *flags, "-o", "whole", input=text)
    found = cli.json("info", "m")
    assert (found["rows"], found["features"]) == (whole["rows"], whole["features"])
    assert_allclose(
        *(cli.numbers("predict", m, "-", input=text) for m in ("m", "whole")), atol=1e-9
    )


@pytest.fixture
def model(cli):
    cli.run("ridge", "-", "-o", "m", input=PLAIN)
    return cli.folder / "m"


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_a_stream_keeps_the_layout_of_its_first_lines_and_finds_it_again(cli, text):
    assert len(cli.lines("stream", "m", input=text)) == 150
    assert_learned_as_by_ridge(cli, text)
    assert "150 learned, 0 bad" in cli.run("stream", "m", input=text).stderr


def test_a_new_stream_takes_quoted_line_breaks_if_its_first_lines_have_them(cli):
    text = "note,a,b,y\n" + "".join(['"p\nq",', "r,"][n % 2] + row for n, row in enumerate(ROWS))
    cli.run("stream", "m", input=text)
    assert_learned_as_by_ridge(cli, text)


def test_a_stream_may_ignore_a_column_without_a_header(cli):
    text = "".join(f"{n},{row}" for n, row in enumerate(ROWS))
    for _ in range(2):
        cli.run("stream", "m", "--ignore", 1, input=text)
    assert_learned_as_by_ridge(cli, 2 * text, "--ignore", 1)


def test_a_new_stream_takes_its_labels_from_a_file(cli):
    rows, targets = zip(*(row.rsplit(",", 1) for row in ROWS), strict=True)
    labels = cli.write("y.csv", "".join(targets))
    cli.run("stream", "m", "--labels", labels, input="\n".join([*rows, ""]))
    assert_learned_as_by_ridge(cli, BODY)


@pytest.mark.usefixtures("model")
def test_a_comma_that_could_group_thousands_is_not_guessed(cli):
    messages = cli.run("stream", "m", input="1\t2\t3\n1,234\t2\t3\n").stderr
    assert "1 learned, 1 bad" in messages
    assert "--decimal" in messages


@pytest.mark.parametrize(
    ("place", "line"),
    [(50, "1.2"), (50, "1.2,ERR,3"), (50, "1,2,ERR"), (50, "1,2,3,4"), (50, '1,"2,3'), (0, ".5")],
)
def test_a_bad_row_among_the_first_lines_is_reported_and_the_run_goes_on(cli, place, line):
    done = cli.run("stream", "m", input="".join([*ROWS[:place], f"{line}\n", *ROWS[place:]]))
    assert done.stdout.splitlines().index("") == place
    assert f"standard input:{place + 1}: " in done.stderr
    assert_learned_as_by_ridge(cli, BODY)


def test_the_end_of_a_row_is_no_header(cli):
    text = "".join(
        f"2024-01-01 00:{n // 60:02}:{n % 60:02},{X[n, 0]},on,{n}.5\n" for n in range(150)
    )
    cli.run("stream", "m", "--target", 4, input=".5,on,21.3\n" + text)
    assert_learned_as_by_ridge(cli, text, "--target", 4)


def test_first_lines_that_are_mostly_bad_start_no_model(cli):
    text = "a,b,y\n" + "".join(f"${row}" for row in ROWS)
    assert "plain number" in cli.error("stream", "m", input=text)
    assert not (cli.folder / "m").exists()


def test_a_signal_during_the_first_lines_starts_the_model_from_those_that_came(cli):
    with cli.start("stream", "m", **PIPES) as stream:
        stream.stdin.write("".join(ROWS[:60]))
        stream.stdin.flush()
        assert "will settle" in stream.stderr.readline()
        stream.send_signal(signal.SIGTERM)
        assert stream.wait() == 0
        assert len(stream.stdout.readlines()) == 60
    assert_learned_as_by_ridge(cli, "".join(ROWS[:60]))


@pytest.mark.parametrize("header", ["y,b,a_mm", "y,B_,A_", "# y,b_mm,a_mm"])
def test_a_header_that_lacks_a_column_is_refused(cli, model, header):
    before = model.read_bytes()
    assert "needs column" in cli.error("stream", "m", input=f"{header}\n{BODY}")
    assert model.read_bytes() == before


def test_a_label_that_is_also_a_name_does_not_make_a_header(cli):
    cli.run("ridge", "-", "-o", "m", input="a,b,y\n1,2,y\n3,4,n\n")
    assert "1 learned, 0 bad" in cli.run("stream", "m", input="1,?,y\n").stderr


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize(
    ("line", "bad"),
    [(".25", 1), ("1,2,3,4,5", 1), ("# a quick test", 0), ("# 1,2,3", 0), (",,", 0)],
)
def test_a_first_line_that_is_no_row_does_not_settle_the_delimiter(cli, line, bad):
    messages = cli.run("stream", "m", input=f"{line}\n1 2 3\n1 2 3\n").stderr
    assert f"2 learned, {bad} bad" in messages
    assert ("1 comment line" in messages) == line.startswith("#")
