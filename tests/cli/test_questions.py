"""Where a file allows two readings, each option that the refusal names gives one of them."""

import re
import shlex

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from fitlet import OnlineRidge, Tabular

X = np.random.default_rng(0).uniform(1, 40, size=(30, 3)).round(2)


def table(header, row):
    return "".join([header and f"{header}\n", *(f"{row(n, *x)}\n" for n, x in enumerate(X))])


NUMBERS = table("", lambda n, a, b, c: f"{a} {b} {c}")
TOTAL = ",".join(f"{total:.2f}" for total in X.sum(axis=0))

# A file, the options that raise the question, and the rows and features that each answer gives.
QUESTIONS = {
    "y": (table("y,p,q", lambda n, a, b, c: f"{a},{b},{c}"), [], [(30, 2), (30, 2)]),
    "y among numbers": (table("y,1,3", lambda n, a, b, c: f"{a},{b},{c}"), [], [(30, 2), (30, 2)]),
    "name or number": (
        table("resin,1,2", lambda n, a, b, c: f"{['pine', 'fir'][n % 2]},{b},{c}"),
        ["--target", 1],
        [(30, 3), (30, 2)],
    ),
    "names or a row": (
        table("10.5,20.25,oak", lambda n, a, b, c: f"{a},{b},{['pine', 'fir'][n % 2]}"),
        [],
        [(30, 2), (31, 2)],
    ),
    "point": (table("a;y", lambda n, a, b, c: f"{[402, 1.278][n % 2]};{n % 2}"), [], 2 * [(30, 1)]),
    "comma": (table("a,y", lambda n, a, b, c: f'"{n + 1},234",{n % 2}'), [], 2 * [(30, 1)]),
    "thousands": (table("a,y", lambda n, a, b, c: f'"1,234,56{n % 10}",{c}'), [], [(30, 1)]),
    "libsvm": (
        table("", lambda n, a, b, c: f"{n % 2} 1:{a} 2:{b}").replace(".", ","),
        [],
        [(30, 2)],
    ),
    "matrices": (f"# name: X\n{NUMBERS}\n\n# name: Y\n{NUMBERS}", [], [(60, 2)]),
    "matrices between blank lines": (f"{NUMBERS}\n\n{NUMBERS}", [], [(60, 2)]),
    "names or a preamble": (f"Exported by logger\nload temp strain\n{NUMBERS}", [], 2 * [(30, 2)]),
    "names or a caption": (f"Export\nOperator J. Smith\n{NUMBERS}", [], 2 * [(30, 2)]),
    "settings": (f"1700000000 4096 500\n{NUMBERS}", [], [(30, 2), (31, 2)]),
    "total": (NUMBERS.replace(" ", ",") + TOTAL + "\n", [], [(31, 2)]),
    "stamp": (table("", lambda n, a, b, c: f"09:15:{n:02}.250 -> {a},{b},{c}"), [], [(30, 1)]),
    "mark": (
        table("a,b,y", lambda n, a, b, c: f"{a},{'---' if n < 27 else b},{c}"),
        [],
        [(30, 2), (30, 1), (30, 5)],
    ),
    "mark with a space": (
        table("a,y", lambda n, a, b, c: f"{a},{'no data' if n in (3, 5) else c}"),
        [],
        [(28, 1), (30, 1)],
    ),
    "case": (table("g,y", lambda n, a, b, c: f"{['AA', 'Aa'][n % 2]},{c}"), [], [(30, 1), (30, 2)]),
    "task": (table("a,y", lambda n, a, b, c: f"{a},{n}"), [], 2 * [(30, 1)]),
}


@pytest.mark.parametrize(("text", "flags", "results"), QUESTIONS.values(), ids=QUESTIONS)
def test_each_option_that_a_question_names_works(cli, text, flags, results):
    data = cli.write("d.txt", text)
    hint = cli.error("ridge", data, *flags).split("hint: ")[1]
    answers = re.findall(r'--[a-z-]+(?: "[^"]*"| (?!or )[^\s;]+)?', hint)
    facts = [cli.json("ridge", data, *shlex.split(answer)) for answer in answers]
    assert [(found["rows"], found["features"]) for found in facts] == results


@pytest.mark.parametrize(("low", "warns"), [(-200, True), (-200.5, False), (-9, False)])
def test_a_number_that_looks_like_a_mark_is_pointed_out(cli, low, warns):
    data = cli.write("d.csv", table("a,b,y", lambda n, a, b, c: f"{a},{b if n % 7 else low},{c}"))
    assert (f"--missing {low}" in cli.run("ridge", data).stderr) == warns
    assert "warning" not in cli.run("ridge", data, "--missing", low).stderr


@pytest.mark.parametrize("flags", [[], ["--no-intercept"], ["--scale", "standard"]])
@pytest.mark.parametrize("rare", [1, 2])
def test_a_category_of_one_row_counts_as_a_held_row(cli, flags, rare):
    text = table("a,g,y", lambda n, a, b, c: f"{a},{'yew' if n < rare else 'oak'},{c}")
    cli.run("ridge", cli.write("d.csv", text), "-o", "m", *flags)
    assert cli.json("info", "m")["holds_training_rows"] == (rare == 1)


@pytest.mark.parametrize("flags", [["--forgetting", "0.9"], ["--group", "shop"]])
@pytest.mark.parametrize("rare", [1, 8])
def test_so_does_the_only_such_row_of_late_or_of_a_group(cli, flags, rare):
    def row(n, a, b, c):
        return f"{a},{'yew' if n >= 30 - rare else 'oak'},{n % 2},{c}"

    cli.run("ridge", cli.write("d.csv", table("a,g,shop,y", row)), "-o", "m", *flags)
    assert cli.json("info", "m")["holds_training_rows"] == (rare == 1)


@pytest.mark.parametrize(
    "rows",
    [
        ["0,0,0", *(f"20.{n % 7},101{n % 5},50.{n % 3}" for n in range(29))],
        [f"{1e6 / n**4:.4f},{1e5 / n**4:.4f},{n % 7}.5" for n in range(1, 31)],
    ],
    ids=["zeros", "steep"],
)
def test_a_first_row_that_only_starts_the_run_is_no_settings(cli, rows):
    assert cli.json("ridge", cli.write("d.csv", "\n".join(rows) + "\n"))["rows"] == 30


@pytest.mark.parametrize(("copies", "asks"), [(5, True), (1, False)])
def test_many_numbered_classes_are_not_taken_for_amounts(cli, copies, asks):
    data = cli.write("d.svm", "".join(f"{n % 105 + 1} 1:{n}\n" for n in range(105 * copies)))
    if asks:
        assert "--task classify" in cli.error("ridge", data)
    else:
        assert cli.json("ridge", data)["task"] == "regress"


def test_the_model_keeps_the_marks_of_missing_cells(cli):
    def text(first, second):
        return table(
            "a,b,y", lambda n, a, b, c: f"{a if n % 4 else first},{b if n % 5 else second},{c}"
        )

    cli.run("ridge", "-", "-o", "plain", input=text("", ""))
    cli.run("ridge", "-", "--missing", "-200,---", "-o", "m", input=text("-200.0", "---"))
    expected = cli.lines("predict", "plain", "-", input=text("", ""))
    assert cli.lines("predict", "m", "-", input=text("---", "-200")) == expected
    assert cli.lines("predict", "plain", "-", "--missing", "x", input=text("X", "x")) == expected
    assert (
        "30 learned, 0 bad"
        in cli.run("stream", "m", "--missing", "x", input=text("x", "---")).stderr
    )
    cli.run("ridge", "-", "--missing", "x,---,-200", "-o", "other", input=text("1", "2"))
    cli.run("merge", "other", "m", "-o", "both")
    assert len(cli.lines("predict", "both", "-", input=text("x", "---"))) == 30


@pytest.mark.parametrize("twin", ["low.", "\uff4c\uff4f\uff57"])
def test_categories_that_look_alike_get_a_warning(cli, twin):
    text = table("c,y", lambda n, a, b, c: f"{['low', 'high', twin][n % 3]},{c}")
    assert "warning" in cli.run("ridge", "-", "-q", input=text).stderr
    cli.run("ridge", "-", "-o", "m", input=text.replace(twin, "low"))
    for command in (["predict", "m", "-"], ["stream", "m"]):
        assert '"low", which are kept apart' in cli.run(*command, "-q", input=text).stderr


RARE = {
    "class": (
        "a,b,y",
        lambda n, a, b, rare: f"{a},{b},{'yew' if n < rare else n % 2 * 'x' + 'oak'}",
    ),
    "dummy": ("a,b,y", lambda n, a, b, rare: f"{a},{int(n < rare)},{b}"),
    "all but": ("a,b,y", lambda n, a, b, rare: f"{a},{int(n >= rare)},{b}"),
    "code": ("a,b,y", lambda n, a, b, rare: f"{a},{1 + (n < rare)},{b}"),
    "amount": ("a,b,y", lambda n, a, b, rare: f"{a},{a * (n < rare)},{b}"),
    "cell": ("a,b,y", lambda n, a, b, rare: f"{a},{a if n < rare else ''},{b}"),
    "weighty": (
        "a,g,w,y",
        lambda n, a, b, rare: f"{a},{'yew' if n < rare else 'oak'},{3 if n < 5 else 1},{b}",
    ),
}


@pytest.mark.parametrize("rare", [1, 3])
@pytest.mark.parametrize(
    ("case", "flags"),
    [(case, ["--weight", "w"] * (case == "weighty")) for case in RARE]
    + [("class", ["--class-weight", "balanced"]), ("amount", ["--scale", "standard"])],
)
def test_so_does_whatever_else_only_one_row_has(cli, case, flags, rare):
    header, row = RARE[case]
    cli.write("d.csv", table(header, lambda n, a, b, c: row(n, a, b, rare)))
    cli.run("ridge", "d.csv", "-o", "m", *flags)
    assert cli.json("info", "m")["holds_training_rows"] == (rare == 1)
    if "balanced" not in flags:
        assert ("holds" in cli.run("export", "m", "-o", "m.h", "--state").stderr) == (rare == 1)
    assert "holds" not in cli.run("export", "m", "-o", "m.h").stderr


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_an_export_says_that_it_has_support_vectors(cli, pets, kernel):
    cli.run("svm", pets, "--kernel", kernel, "-o", "m")
    for name in "m.h", "m.onnx":
        assert ("holds training" in cli.run("export", "m", "-o", name).stderr) == (kernel == "rbf")


def test_a_last_column_that_is_no_likely_target_is_asked_about(cli):
    remarks = table(
        "a,b,remark", lambda n, a, b, c: f"{a},{b},{['late', 'wet', '', '', ''][n % 5]}"
    )
    assert "only 12 of the 30 rows" in cli.error("ridge", cli.write("d.csv", remarks))
    assert cli.json("ridge", "d.csv", "--target", "remark")["rows"] == 12
    cli.write("d.csv", table("X1,Y1,Y2", lambda n, a, b, c: f"{a},{b},{c}"))
    assert "or both" in cli.error("ridge", "d.csv")
    assert cli.json("ridge", "d.csv", "--target", "Y1,Y2")["features"] == 1
    # Past values of one series are features.
    cli.write("d.csv", table("y1,y2,y3", lambda n, a, b, c: f"{a},{b},{c}"))
    assert cli.json("ridge", "d.csv")["features"] == 2


def test_features_names_the_only_columns_to_learn_from(cli):
    cli.write(
        "d.csv", table("id,note,a,b,c", lambda n, a, b, c: f"{n},{n if n else 'x'},{a},{b},{c}")
    )
    cli.run("ridge", "d.csv", "--features", "b,id", "--target", "a", "-o", "m")
    exact = Ridge().fit(np.c_[range(30), X[:, 1]], X[:, 0])
    rows = cli.write("new.csv", "b,id\n2.5,7\n")
    assert cli.numbers("predict", "m", rows) == pytest.approx(exact.predict([[7, 2.5]])[0])
    tabular = Tabular(OnlineRidge(), features=["b", "id"]).fit(cli.folder / "d.csv", target="a")
    np.testing.assert_allclose(tabular.estimator_.coef_, exact.coef_)

    assert "name it with --target" in cli.error("ridge", "d.csv", "--features", "a")
    cli.run("ridge", "d.csv", "--features", "a,c,id", "--ignore", "note", "-o", "n")
    assert cli.json("info", "n")["target"] == ["b"]
    assert "both --features and --target" in cli.error(
        "ridge", "d.csv", "--features", "a,b", "--target", "b"
    )
    cli.write("more.csv", "id,note,a,b,c\n40,x,1,2,3\n")
    cli.run("ridge", "more.csv", "--resume", "m", "--features", "id,b")
    assert "--features" in cli.error(
        "ridge", "more.csv", "--resume", "m", "--features", "b", code=2
    )


@pytest.mark.parametrize(
    ("cell", "refused"),
    [
        ("{:.1f} min", True),
        ("{:.0f}°C", True),
        ("{few} doors", False),
        ("{few}{letter}", False),
        ("{n:06}.jpg", False),
    ],
)
def test_many_numbers_with_one_unit_are_not_taken_for_categories(cli, cell, refused):
    cells = [cell.format(n % 25, n=n, few=n % 5, letter="ABCDEFG"[n % 7]) for n in range(200)]
    cli.write(
        "d.csv",
        "a,b,y\n" + "".join(f"{cell},{n % 4},{n % 9 / 2}\n" for n, cell in enumerate(cells)),
    )
    done = cli.run("ridge", "d.csv", "--target", "y", code=int(refused))
    assert ("a number with a unit" in done.stderr) == refused
    cli.run("ridge", "d.csv", "--target", "y", "--categorical", "a")
