"""The fixed-point SVM's smallest formats and host speed, and all learners on Cortex-M."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file

import cortex_m
from fitlet import CompactSVC, FixedPointSVC, export, sweep_word_lengths
from harness import DATA, best_time, format_time
from paper_sets import PaperSet, dermatology_table, paper_sets
from reports import print_table

COMPACT_SETS = {
    "letter": ("libsvm/letter.scale.gz", "libsvm/letter.scale.t.gz"),
    "pendigits": ("more/pendigits.gz", "more/pendigits.t.gz"),
    "satimage": ("libsvm/satimage.gz", "libsvm/satimage.t.gz"),
}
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
    for name, inputs in ("wdbc", 18), ("wdbc", 7), ("dermatology", 0):
        case = sets[name]
        model = FixedPointSVC(case.C, case.gamma, input_frac_bits=inputs).fit(case.X, case.y)
        for core in cortex_m.CORES:
            run = cortex_m.train_svm(core, folder, case.X, case.y, model)
            decisions = model.pair_decisions(case.X).ravel() * 2**22
            correct &= run.values["decision"] == decisions.tolist()
            training = f"{run.instructions('training') / 1e6:.0f} million"
            prediction = f"{run.instructions('prediction'):,.0f}"
            rows.append([name, inputs + 1, core.upper(), run.flash, run.ram, training, prediction])
    print_table(
        "The SVM",
        ["Set", "Input bits", "Core", "Flash", "RAM", "To train", "To predict a row"],
        rows,
    )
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


def _compact_on_cortex_m(folder: Path) -> bool:
    correct = True
    table = []
    for name, files in COMPACT_SETS.items():
        (X, y), (rows, labels) = (load_svmlight_file(str(DATA / file)) for file in files)
        # As the counts of a converter with 8 bits.
        low, high = X.min(), X.max()
        X, rows = (np.round((part.toarray() - low) / (high - low) * 255) for part in (X, rows))
        for size in 2, 8, 32:
            model = CompactSVC(max_bytes=1024 * size, random_state=0).fit(X, y)
            tables = export(model, folder / "m.h")["table_bytes"]
            cells = [name, tables, f"{100 * np.mean(model.predict(rows) != labels):.1f}"]
            for core in cortex_m.CORES:
                done, scores = cortex_m.predict_exported(core, folder, rows)
                correct &= bool((scores == model.decision_function(rows)).all())
                cells.append(cortex_m.exported_alone(core, folder).flash - tables)
                cells.append(f"{done.instructions('prediction') / tables:.2f}")
            table.append(cells)
    columns = [f"{core.upper()} {what}" for core in cortex_m.CORES for what in ("code", "a byte")]
    print_table("Compact models", ["Set", "Tables", "Error %", *columns], table)
    return correct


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
        return _svm_on_cortex_m(sets, Path(folder)) & _compact_on_cortex_m(Path(folder))
