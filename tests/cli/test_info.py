"""`fitlet info` shows the coefficients of a linear model, in the units of its data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fitlet

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": RANDOM.normal(50, 9, 90), "city": RANDOM.choice(["Oslo", "Rome"], 90)})
ENCODED = pd.get_dummies(TABLE, prefix_sep="=", dtype=float)
AMOUNTS = ENCODED @ [0.1, 1, -1] + RANDOM.normal(size=90)


@pytest.mark.parametrize("learner", [["ridge"], ["svm", "--kernel", "linear"]])
@pytest.mark.parametrize("cuts", [None, [5], [4, 6]])
def test_the_coefficients_give_the_models_scores(cli, learner, cuts):
    y = AMOUNTS if cuts is None else np.array(["low", "mid", "top"])[np.digitize(AMOUNTS, cuts)]
    cli.run(
        *learner, "-", "--target", "risk", "-o", "m", input=TABLE.assign(risk=y).to_csv(index=False)
    )
    facts, model = cli.json("info", "m"), fitlet.load(cli.folder / "m")
    names = ["risk"] if cuts is None else ["mid"] if len(cuts) == 1 else ["low", "mid", "top"]
    if len(names) == 3 and learner[0] == "svm":
        names = ["low vs mid", "low vs top", "mid vs top"]
        model.set_params(decision_function_shape="ovo")
    assert list(facts["coef"]) == names
    scores = ENCODED @ pd.DataFrame(facts["coef"]) + pd.Series(facts["intercept"])
    expected = model.predict(TABLE) if cuts is None else model.decision_function(TABLE)
    # An SVM computes in float32.
    assert_allclose(scores.squeeze(), expected, atol=1e-4)
    [line] = [line for line in cli.lines("info", "m") if line.startswith("city=Oslo")]
    assert float(line.split()[1]) == pytest.approx(facts["coef"][names[0]]["city=Oslo"], rel=1e-5)


def test_other_models_have_none_and_a_wide_one_shows_them_when_asked(cli):
    text = TABLE.assign(y=AMOUNTS).to_csv(index=False)
    for learner in (["svm"], ["ridge", "--random-features", 3]):
        cli.run(*learner, "-", "-o", "m", input=text)
        assert "coef" not in cli.json("info", "m", "--coefficients")
    cli.run("ridge", "-", "-o", "m", input="1.5 1:1\n2.5 1001:1\n0.1 2:1\n")
    assert "coef" not in cli.json("info", "m")
    assert len(cli.json("info", "m", "--coefficients")["coef"]["y"]) == 1001
