"""`fitlet stream` reads its rows as the other commands read a file."""

import select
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
    "pandas narrow": "0,1\n" + "".join(row.split(",", 1)[1] for row in ROWS),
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
    [(".25", 1), (",5;3,5", 1), ("1,2,3,4,5", 1), ("# a quick test", 0), ("# 1,2,3", 0), (",,", 0)],
)
def test_a_first_line_that_is_no_row_does_not_settle_the_delimiter(cli, line, bad):
    messages = cli.run("stream", "m", input=f"{line}\n1 2 3\n1 2 3\n").stderr
    assert f"2 learned, {bad} bad" in messages
    assert ("1 comment line" in messages) == line.startswith("#")


@pytest.mark.parametrize("values", [["0"], ["20.5", "21.5"]])
def test_a_target_that_is_flat_at_first_is_asked_about(cli, values):
    text = "".join(f"{n},{values[n % len(values)]}\n" for n in range(110)) + "1,7.37\n"
    assert "--task regress" in cli.error("stream", "m", input=text)
    assert "111 learned" in cli.run("stream", "m", "--task", "regress", input=text).stderr


def test_a_fraction_is_no_new_class_among_whole_numbers(cli):
    cli.run("ridge", "-", "-o", "m", input="-1 1:1\n+1 1:2\n")
    assert "1 learned, 1 bad" in cli.run("stream", "m", input=".25 1:1\n2 1:3\n").stderr
    assert cli.json("info", "m")["classes"] == ["-1", "+1", "2"]


def test_a_stream_that_is_stopped_has_said_what_it_left_out(cli):
    text = "day,a,b,y\n" + "".join(f"2024-01-01,{row}" for row in ROWS) + "2024-01-02,,1,2\n"
    with cli.start("stream", "m", **PIPES) as stream:
        stream.stdin.write(text)
        stream.stdin.flush()
        assert all(stream.stdout.readline() for _ in range(151))
        stream.terminate()
        messages = stream.stderr.read()
    for part in ("comma-separated", 'left out column 1 ("day")', "1 missing cell"):
        assert part in messages


@pytest.mark.parametrize(
    ("row", "part"),
    [("1 0:1", "index 0"), ("1 1:1 5000:1", "index 5000"), ("3 1:1", 'the label "3"')],
)
def test_the_first_value_that_is_dropped_gets_a_warning(cli, row, part):
    cli.run("ridge", "-", "-o", "m", input="1,2 1:1\n1 1:2\n")
    warning, count = cli.run("stream", "m", "-q", input=2 * f"{row}\n").stderr.splitlines()
    assert f"standard input:1: found {part}" in warning
    assert count.startswith("fitlet: 2 ")


def test_letter_case_does_not_depend_on_restarts(cli):
    first = "x,y\n" + "".join(f"{n},ok\n" for n in range(120)) + "200,fault\n"
    rest = "201,Fault\n202,OK\n"
    for name, text in (("unbroken", first + rest), ("m", first), ("m", rest)):
        cli.run("stream", name, input=text)
    assert cli.json("info", "m")["classes"] == ["ok", "fault"]
    assert (cli.folder / "m").read_bytes() == (cli.folder / "unbroken").read_bytes()


@pytest.mark.parametrize("row", ["M,1,a", "m,1,A"])
def test_a_late_code_in_another_case_is_a_bad_row(cli, row):
    for case, counts in (("auto", "0 learned, 1 bad"), ("keep", "1 learned, 0 bad")):
        cli.run("ridge", "-", "--case", case, "-o", "m", input="c,x,y\nm,1,a\nf,2,b\n")
        messages = cli.run("stream", "m", input=f"{row}\n", code=int(case == "auto")).stderr
        assert counts in messages
        assert ("--case" in messages) == (case == "auto")


@pytest.mark.parametrize("weight", ["", "-1"])
def test_a_row_without_a_weight_is_bad_in_every_command(cli, weight):
    good = "a,c,w,y\n" + 2 * "1,red,1,cat\n2,blue,2,dog\n"
    text = f"{good}3,green,{weight},bird\n"
    place = 'standard input:6: the weight, column 3 ("w")'
    assert place in cli.error("ridge", "-", "--weight", "w", input=text)
    for _ in range(2):
        messages = cli.run("stream", "m", "--weight", "w", input=text).stderr
        assert place in messages
        assert "4 learned, 1 bad" in messages
    model = cli.json("info", "m")
    assert (model["features"], model["classes"]) == (3, ["cat", "dog"])
    assert place in cli.error("ridge", "-", "--resume", "m", input=text)
    assert place in cli.error("unlearn", "m", "-", "-o", "m", input=text)
    assert cli.lines("stream", "m", input="1,red,,\n") == ["cat"]


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("command", [["stream", "m"], ["ridge", "-", "--resume", "m"]])
def test_options_that_would_give_other_columns_are_refused(cli, command):
    for flags in (["--task", "classify"], ["--categorical", "a"], ["--case", "keep"]):
        assert f"{flags[0]} is for a new" in cli.error(*command, *flags, input=PLAIN, code=2)
    cli.run(*command, "--task", "regress", "--case", "auto", input=PLAIN)


def answer_line_by_line(cli, arguments, lines, silent=0):
    """Sends each line only once the one before is answered. The first few get no answer."""
    with cli.start(*arguments, **PIPES) as process:
        answers = []
        for number, line in enumerate(lines):
            process.stdin.write(line)
            process.stdin.flush()
            if number >= silent:
                answers.append(process.stdout.readline().rstrip("\n"))
        assert process.communicate()[0] == ""
    assert process.returncode == 0
    return answers


@pytest.mark.parametrize(
    "lines",
    [
        [*12 * ["1,1,1\n"], "12,12,12\n", "1,2,1\n"],
        ["1;2;3\n", "1.278;2;3\n", "1,5;2;3\n", "1.5;2.5;3.5\n"],
    ],
    ids=["a sum by chance", "decimal marks"],
)
def test_the_same_bytes_give_the_same_model_however_they_are_timed(cli, model, lines):
    (cli.folder / "paused").write_bytes(model.read_bytes())
    at_once = cli.lines("stream", "m", input="".join(lines))
    assert answer_line_by_line(cli, ["stream", "paused"], lines) == at_once
    assert (cli.folder / "paused").read_bytes() == model.read_bytes()


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("top", [[], ["a,b,y\n"], ["Run 4\n", "b,a,y\n", "mm,kg,s\n"]])
def test_predict_answers_a_pipe_line_by_line(cli, top):
    lines = [*top, *ROWS[:5]]
    whole = cli.lines("predict", "m", cli.write("d.csv", "".join(lines)))
    assert answer_line_by_line(cli, ["predict", "m", "-"], lines, silent=len(top)) == whole


@pytest.mark.usefixtures("model")
def test_predict_waits_out_a_preamble_that_looks_like_a_table(cli):
    preamble = "latitude,longitude,height\n52.5,13.4,38\n"
    table = "\na,b,y\n" + "".join(ROWS[:20])
    whole = cli.lines("predict", "m", cli.write("d.csv", preamble + table))
    with cli.start("predict", "m", "-", **PIPES) as process:
        process.stdin.write(preamble)
        process.stdin.flush()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        assert process.communicate(table)[0].splitlines() == whole
    assert len(whole) == 20


def test_units_under_the_names_are_no_row_of_any_run(cli):
    for _ in range(2):
        assert len(cli.lines("stream", "m", input="a,b,y\nmm,,kg\n" + BODY)) == 150


def test_a_count_that_is_small_at_first_is_asked_about(cli):
    text = "x,orders\n" + "".join(f"{n},{n % 3 if n < 120 else n}\n" for n in range(400))
    assert "--task regress" in cli.error("stream", "m", input=text)
    assert "400 learned" in cli.run("stream", "m", "--task", "regress", input=text).stderr
    assert "400 learned" in cli.run("stream", "c", "--task", "classify", input=text).stderr


def test_a_column_that_is_empty_at_first_joins_at_its_first_value(cli):
    """The late sensor reads about 1000, so gaps that were read as 0 would hide its weight."""
    early = "a,late,y\n" + "".join(f"{a},,{a}\n" for a, _ in X)
    late = "0,1000,0\n" + "".join(f"{a},{1000 + b},{a + 5 * b}\n" for a, b in X)
    for name, text in (("unbroken", early + late), ("m", early), ("m", late)):
        cli.run("stream", name, "--alpha", 1e-6, input=text)
    cli.run("ridge", "-", "--alpha", 1e-6, "-o", "whole", input=early + late)
    expected = cli.numbers("predict", "whole", "-", input="2,1001\n")
    for name in ("unbroken", "m"):
        assert_allclose(cli.numbers("predict", name, "-", input="2,1001\n"), expected, atol=1e-4)


@pytest.mark.parametrize("command", [["stream", "m"], ["predict", "m", "-"]])
def test_a_first_row_like_a_setting_is_answered_at_once_if_it_is_said_to_be_a_row(cli, command):
    cli.write("d.csv", "who,x,y\nann,1,2\nbob,2,4\ncyd,3,6\n")
    cli.run("ridge", "d.csv", "--ignore", "who", "--task", "regress", "--alpha", 1e-9, "-o", "m")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with cli.start(*command, "--no-header", **pipes) as run:
        run.stdin.write("dan,5,10\n")
        run.stdin.flush()
        assert select.select([run.stdout], [], [], 30)[0]
        assert float(run.stdout.readline()) == pytest.approx(10)
