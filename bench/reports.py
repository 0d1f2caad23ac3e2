"""The fitlet command's reports, and Markdown tables of them."""

import json
import os
import shlex
import subprocess
import sysconfig
from collections.abc import Iterable, Sequence
from typing import Any

import results
from harness import ROOT

Report = dict[str, Any]


def report_of(*arguments: object) -> Report:
    """Run the command with --json."""
    command = os.environ.get("FITLET_COMMAND", ROOT / "build/dev/cli/fitlet")
    words = [str(word) for word in (command, *arguments, "--json", "--quiet")]
    # The command runs tools, such as nextpnr, that pip has put beside this Python.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | {"PATH": path})
    if done.returncode != 0:
        raise RuntimeError(f"{shlex.join(words)} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (header, *rows)]
    return "\n".join([lines[0], f"|{'---|' * len(header)}", *lines[1:]])


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print and keep a table of figures that have no peer."""
    cells = [[str(cell) for cell in row] for row in rows]
    print(f"\n### {title}\n\n{markdown(header, cells)}", flush=True)
    results.keep(title, {"header": list(header), "rows": cells})
