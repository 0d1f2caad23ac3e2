"""Measures the results of the two papers, and writes them into docs/papers.md."""

import argparse
import importlib
import json
import sys
import time
from pathlib import Path

from harness import DATA, ROOT
from papers import page

NAMES = sorted(
    path.stem for path in Path(__file__).parent.glob("*.py") if path.stem[:4] in ("rls_", "svm_")
)


def main() -> None:
    parser = argparse.ArgumentParser("papers", description=__doc__)
    parser.add_argument("only", nargs="*", help=f"names, or their beginnings: {', '.join(NAMES)}")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/papers.md")
    parser.add_argument(
        "--folder", type=Path, default=ROOT / "build/papers", help="for measurements and builds"
    )
    parser.add_argument("--redraw", action="store_true", help="use the folder's measurements")
    options = parser.parse_args()
    for start in options.only:
        if not any(name.startswith(start) for name in NAMES):
            parser.error(f"no result {start}; choose from {', '.join(NAMES)}")
    results = {
        name: importlib.import_module(f"papers.{name}")
        for name in NAMES
        if name.startswith(tuple(options.only or NAMES))
    }
    needed = {file for result in results.values() for file in result.NEEDS}
    if missing := sorted(file for file in needed if not (DATA / file).is_file()):
        sys.exit(
            f"papers: {DATA.resolve()} lacks {', '.join(missing)}\n"
            "  hint: set FITLET_DATA to the data's folder; docs/datasets.md says where to get it"
        )

    options.folder.mkdir(parents=True, exist_ok=True)
    for name, result in results.items():
        print(f"\n==> {name}: {result.__doc__}", flush=True)
        started = time.perf_counter()
        kept = options.folder / f"{name}.json"
        if not (options.redraw and kept.exists()):
            kept.write_text(json.dumps(result.measure(options.folder)))
        found = json.loads(kept.read_text())
        page.write(options.page, name, result, found)
        print(f"\n{result.tables(found)}\n\n({time.perf_counter() - started:.0f} s)")
    print(f"\nThe tables and pictures are in {options.page}.")


if __name__ == "__main__":
    main()
