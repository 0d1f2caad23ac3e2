"""The fixed-point SVM against the paper's Table 1, and both learners on Cortex-M."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold

import cortex_m
from fitlet import FixedPointSVC, sweep_word_lengths
from harness import DATA, best_time, format_time
from paper_sets import PaperSet, dermatology_table, paper_sets


def print_header(title: str, *header: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _ten_folds(case: PaperSet, **options: Any) -> str:
    results = []
    for train, test in StratifiedKFold(10).split(case.X, case.y):
        model = FixedPointSVC(case.C, case.gamma, **options).fit(case.X[train], case.y[train])
        results.append((1 - model.score(case.X[test], case.y[test]), model.n_iter_, model.stalled_))
    error, iterations, stalled = np.mean(results, axis=0)
    return f"{100 * error:.2f} / {iterations:.0f}" + (
        f", {10 * stalled:.0f} stall" if stalled else ""
    )


def _word_lengths(sets: dict[str, PaperSet]) -> None:
    formats: dict[str, dict[str, Any]] = {"Floating point": {"frac_bits": None}}
    formats |= {f"[6.{k}]": {"frac_bits": k, "guard_bits": 0} for k in (14, 18, 26)}
    formats["[6.14], guard bits"] = {"frac_bits": 14}
    print_header("Table 1: error % / mean iterations", "Set", *formats)
    for name, case in sets.items():
        print_row(name, *(_ten_folds(case, **options) for options in formats.values()))

    print_header(
        "The smallest safe format", "Set", "Word", "Input bits", "Error %", "Bits", "At [6.18]"
    )
    for name, case in sets.items():
        model = FixedPointSVC(case.C, case.gamma)
        sweep = sweep_word_lengths(model, case.X, case.y, cv=10, shuffle=False)
        best = next(score for score in sweep.words + sweep.inputs if score.format == sweep.smallest)
        usual = next(score for score in sweep.words if score.format["frac_bits"] == 18)
        word, inputs = f"[6.{best.format['frac_bits']}]", best.format["input_frac_bits"] + 1
        print_row(
            name, word, inputs, f"{100 * best.error:.2f}", best.memory_bits, usual.memory_bits
        )


def _host(case: PaperSet) -> tuple[str, ...]:
    model = FixedPointSVC(case.C, case.gamma)
    fit = best_time(lambda: model.fit(case.X, case.y), 0.2)[0]
    return format_time(fit), format_time(best_time(lambda: model.predict(case.X), 0.2)[0])


def _microcontrollers(sets: dict[str, PaperSet], folder: Path) -> bool:
    correct = True
    print_header("The SVM at [6.18]", "Set", "Core", "Flash", "RAM", "Training", "A prediction")
    for name, inputs in ("wdbc", 18), ("dermatology", 0):
        case = sets[name]
        model = FixedPointSVC(case.C, case.gamma, input_frac_bits=inputs).fit(case.X, case.y)
        for core in cortex_m.CORES:
            run = cortex_m.train_svm(core, folder, case.X, case.y, model)
            decisions = model.pair_decisions(case.X).ravel() * 2**22
            correct &= run.values["decision"] == decisions.tolist()
            training = f"{run.instructions('training') / 1e6:.0f} million"
            print_row(
                name, core, run.flash, run.ram, training, f"{run.instructions('prediction'):.0f}"
            )

    rows = dermatology_table(DATA)[:, [*range(32), 33]]
    cases: dict[str, dict[str, Any]] = {
        "plain loops, float": {"plain_loops": True},
        "float": {},
        "float, forgetting 0.999": {"forgetting": 0.999},
        "double": {"real": "double"},
    }
    print_header("Ridge with 32 features", "Learner", "Core", "Flash", "RAM", "An update")
    for core in cortex_m.CORES:
        for name, options in cases.items():
            run, _ = cortex_m.train_ridge(core, folder, rows, **options)
            print_row(
                name, core, run.flash, run.ram, f"{run.instructions('training') / len(rows):.0f}"
            )
    return correct


def run() -> bool:
    warnings.simplefilter("ignore", ConvergenceWarning)
    sets = paper_sets(DATA)
    print_header("FixedPointSVC on the host, all rows", "Set", "fit", "predict")
    for name, case in sets.items():
        print_row(name, *_host(case))
    _word_lengths(sets)
    with tempfile.TemporaryDirectory() as folder:
        return _microcontrollers(sets, Path(folder))
