"""The fixed-point SVM's smallest formats and host speed, and both learners on Cortex-M."""

import tempfile
from pathlib import Path
from typing import Any

import cortex_m
from fitlet import FixedPointSVC, sweep_word_lengths
from harness import DATA, best_time, format_time
from paper_sets import PaperSet, dermatology_table, paper_sets
from reports import print_table

RIDGES: dict[str, dict[str, Any]] = {
    "Plain loops, float": {"plain_loops": True},
    "float": {},
    "float, forgetting 0.999": {"forgetting": 0.999},
    "double": {"real": "double"},
}


def _smallest_format(case: PaperSet) -> tuple[object, ...]:
    model = FixedPointSVC(case.C, case.gamma)
    sweep = sweep_word_lengths(model, case.X, case.y, cv=10, shuffle=False)
    best = next(score for score in sweep.words + sweep.inputs if score.format == sweep.smallest)
    usual = next(score for score in sweep.words if score.format["frac_bits"] == 18)
    word, inputs = f"[6.{best.format['frac_bits']}]", best.format["input_frac_bits"] + 1
    return (
        word,
        inputs,
        f"{100 * best.error:.2f}",
        f"{best.memory_bits:,}",
        f"{usual.memory_bits:,}",
    )


def _host(case: PaperSet) -> tuple[str, ...]:
    model = FixedPointSVC(case.C, case.gamma)
    fit = best_time(lambda: model.fit(case.X, case.y), 0.2)[0]
    return format_time(fit), format_time(best_time(lambda: model.predict(case.X), 0.2)[0])


def _svm_on_cortex_m(sets: dict[str, PaperSet], folder: Path) -> bool:
    correct = True
    rows = []
    for name, inputs in ("wdbc", 18), ("dermatology", 0):
        case = sets[name]
        model = FixedPointSVC(case.C, case.gamma, input_frac_bits=inputs).fit(case.X, case.y)
        for core in cortex_m.CORES:
            run = cortex_m.train_svm(core, folder, case.X, case.y, model)
            decisions = model.pair_decisions(case.X).ravel() * 2**22
            correct &= run.values["decision"] == decisions.tolist()
            training = f"{run.instructions('training') / 1e6:.0f} million"
            prediction = f"{run.instructions('prediction'):,.0f}"
            rows.append([name, core.upper(), run.flash, run.ram, training, prediction])
    print_table("The SVM", ["Set", "Core", "Flash", "RAM", "To train", "To predict a row"], rows)
    return correct


def _ridge_on_cortex_m(folder: Path) -> None:
    samples = dermatology_table(DATA)[:, [*range(32), 33]]
    rows = []
    for core in cortex_m.CORES:
        for name, options in RIDGES.items():
            run, _ = cortex_m.train_ridge(core, folder, samples, **options)
            update = run.instructions("training") / len(samples)
            rows.append([name, core.upper(), run.flash, run.ram, f"{update:,.0f}"])
    print_table("Ridge with 32 features", ["Learner", "Core", "Flash", "RAM", "An update"], rows)


def run() -> bool:
    sets = paper_sets(DATA)
    print_table(
        "FixedPointSVC on the host, all rows",
        ["Set", "fit", "predict"],
        ([name, *_host(case)] for name, case in sets.items()),
    )
    print_table(
        "The smallest safe format",
        ["Set", "Word", "Bits of a stored input", "Error %", "Memory, bits", "At [6.18]"],
        ([name, *_smallest_format(case)] for name, case in sets.items()),
    )
    with tempfile.TemporaryDirectory() as folder:
        _ridge_on_cortex_m(Path(folder))
        return _svm_on_cortex_m(sets, Path(folder))
