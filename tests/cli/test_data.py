"""Files that could be read in a wrong way give the right model, or a question."""

import gzip

import numpy as np
import pytest

X = np.random.default_rng(0).normal(3, 1, size=(40, 2)).round(2)
ROWS = [f"{a},{b},{2 * a + b:.2f}\n" for a, b in X]
PLAIN = "a,b,y\n" + "".join(ROWS)
DATED = "day,a,b,y\n" + "".join(f"2024-01-{1 + n % 28:02},{row}" for n, row in enumerate(ROWS))


def test_the_ignore_of_training_may_be_given_again_without_a_header(cli):
    data = cli.write("d.csv", "".join(f"{n},{row}" for n, row in enumerate(ROWS)))
    cli.run("ridge", data, "--ignore", 1, "-o", "m")
    assert cli.lines("predict", "m", data, "--ignore", 1) == cli.lines("predict", "m", data)
    assert cli.json("score", "m", data, "--ignore", 1)["test_rows"] == 40
    assert cli.json("ridge", data, "--ignore", 1, "--resume", "m")["rows"] == 40


@pytest.mark.parametrize("flags", [[], ["--ignore", 1]])
def test_a_row_that_is_commented_out_is_skipped_and_counted(cli, flags):
    done = cli.run("ridge", "-", *flags, input=DATED + "# 2024-01-05,1,2,9999\n")
    assert "; 40 rows" in done.stderr
    assert "1 comment line skipped" in done.stderr


def test_zeros_after_a_gzip_member_are_padding(cli):
    packed = gzip.compress(PLAIN.encode()) + bytes(70_000)
    (cli.folder / "d.gz").write_bytes(packed)
    assert cli.json("ridge", "d.gz")["rows"] == 40
    (cli.folder / "d.gz").write_bytes(packed + b"neither zeros nor a member")
    assert "damaged" in cli.error("ridge", "d.gz")


def test_merge_matches_names_as_predict_does(cli):
    for name, header in {"1": "caf\u00e9,b,y", "2": "cafe\u0301,B,Y", "3": "tea,b,y"}.items():
        cli.run("ridge", "-", "-o", name, input=f"{header}\n{''.join(ROWS[int(name) :])}")
    assert cli.json("merge", "1", "2", "-o", "m")["rows"] == 77
    assert '("tea"): only one has it' in cli.error("merge", "1", "3", "-o", "m")


def test_a_last_column_with_one_value_is_not_guessed_to_be_the_target(cli):
    data = cli.write("d.csv", "a,b,price,Remarks\n" + "".join(ROWS).replace("\n", ",checked\n"))
    for learner in ("ridge", "svm"):
        assert "--target" in cli.error(learner, data)
    assert "--target" in cli.error("stream", "m", input=data.read_text())
    cli.run("ridge", data, "--target", 4)
    assert '("Remarks") holds only "checked"' in cli.error("svm", data, "--target", 4)


def test_unlearn_refuses_a_category_that_was_never_learned(cli, pets):
    cli.run("ridge", pets, "-o", "m")
    message = cli.error("unlearn", "m", "-", "-o", "out", input="4,curly,cat\n")
    assert 'standard input:1: column 2 is "curly"' in message
    assert not (cli.folder / "out").exists()


@pytest.mark.parametrize("total", ["Total,{0:.1f},{1:.1f},{2:.1f}", ",{0},3.1,{2}", "Total,,,{2}"])
def test_a_row_of_totals_is_not_learned(cli, total):
    text = DATED + total.format(*X.sum(axis=0), X.sum(axis=0) @ [2, 1]) + "\n"
    cause = "standard input:42: this row holds the sums"
    assert cause in cli.error("ridge", "-", input=text + "Source: a survey,,,\n")
    for _ in range(2):
        with cli.write("d.csv", text).open() as file:
            messages = cli.run("stream", "m", stdin=file).stderr
        assert cause in messages
        assert "40 learned, 1 bad" in messages
    assert cli.json("ridge", "-", "--all-rows", "--ignore", 1, input=text)["rows"] == 41
    for command in ("svm -", "ridge - --resume m", "score m -"):
        assert cause in cli.error(*command.split(), input=text)
    assert len(cli.lines("predict", "m", "-", input=text)) == 41


def test_a_row_of_totals_is_found_at_the_end_of_a_long_file(cli):
    text = "a,y\n" + 200_000 * "1.5,2.5\n0.5,1.5\n1,0.5\n" + "600000,900000\n"
    assert ":600002: this row holds the sums" in cli.error("ridge", cli.write("d.csv", text))


@pytest.mark.parametrize(
    "rows",
    [
        20 * ["0,0"],
        ["1,2", "2,4", "3,6", "4,8", "10,20"],
        [f"{2**n},{3 * 2**n}" for n in range(20)],
        [*10 * ["1,-1", "-1,1"], "1,1", "1,1"],
        [*20 * ["1,2"], "20,40", "1,2"],
        [*20 * ["1,2"], "1,40"],
    ],
    ids=["zeros", "tiny", "doubling", "signs", "not last", "one outlier"],
)
def test_a_row_that_equals_a_sum_by_chance_is_learned(cli, rows):
    text = "\n".join(["x,y", *rows, ""])
    assert cli.json("ridge", "-", "--task", "regress", input=text)["rows"] == len(rows)


def test_a_row_of_codes_above_quarters_is_not_learned(cli):
    rows = [f"{1959 + i // 4}Q{i % 4 + 1},{i * i / 7:.2f},{i % 5 + 0.5}\n" for i in range(40)]
    (cli.folder / "quarters.csv").write_text("".join(["date,a,b\n", "tcode,5,2\n", *rows]))
    assert cli.json("ridge", "quarters.csv")["rows"] == 40
