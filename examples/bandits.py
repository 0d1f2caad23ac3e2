"""LinUCB and Thompson sampling, with a group for each arm.

usage: bandits.py pendigits.gz

Each round shows the pen strokes of a digit. The learner names one of the ten, and is told only
whether that was right. Pendigits is the data of E. Alpaydin and F. Alimoglu (1998).
"""

import sys
import time

import numpy as np
from sklearn.datasets import load_svmlight_file

from fitlet import GroupedRidge

strokes, labels = load_svmlight_file(sys.argv[1])
# The constant is a feature like the others, so that an untried arm has a finite bound.
contexts = np.c_[strokes.toarray() / 100, np.ones(len(labels))]
digits = labels.astype(int).tolist()
arms = range(10)

# An arm scores its prediction plus a width times the root of x'Cx. LinUCB's width is a constant.
# Thompson sampling's is a normal draw, which gives the score of a draw of the arm's weights.
policies = {
    "LinUCB": [0.5] * len(digits),
    "Thompson": list(0.25 * np.random.default_rng(0).normal(size=(len(digits), len(arms)))),
    "greedy": [0.0] * len(digits),
}
for name, widths in policies.items():
    model = GroupedRidge(fit_intercept=False).add_groups(arms, contexts.shape[1])
    rewards = 0.0
    start = time.perf_counter()
    for x, digit, width in zip(contexts, digits, widths, strict=True):
        arm = int(model.bounds(x, width).argmax())
        reward = float(arm == digit)
        model.learn_one(x, reward, arm)
        rewards += reward
    seconds = (time.perf_counter() - start) / len(digits)
    print(f"{name:9} {rewards / len(digits):.1%} right, {seconds * 1e6:.1f} us a round")
