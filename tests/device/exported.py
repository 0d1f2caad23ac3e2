"""Ways to run the header m.h in a folder: on this machine and on an AVR."""

import ctypes
import re
import subprocess

import numpy as np

import cortex_m

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wconversion", "-Wshadow"]


def load(folder, code, optimise="-O1"):
    """Compile m.h with `code`, check its self-test, and return the library."""
    source = folder / f"use{len(list(folder.iterdir()))}.c"
    source.write_text(f'#include "m.h"\nlong self_test(void) {{ return m_self_test(); }}\n{code}\n')
    library = source.with_suffix(".so")
    command = ["cc", *STRICT, optimise, "-fPIC", "-DM_WITH_REAL_INPUTS", "-c", source]
    subprocess.run([*command, "-o", source.with_suffix(".o")], check=True)
    # Linked without -Ofast, which would make this whole process flush small numbers to zero.
    subprocess.run(["cc", "-shared", source.with_suffix(".o"), "-lm", "-o", library], check=True)
    return ctypes.CDLL(library)


def apply(folder, call, rows, outputs=1, kind="m_real", optimise="-O1"):
    library = load(
        folder,
        f"""void row(const double *in, double *out) {{
              {kind} x[M_INPUTS];
              for (int j = 0; j < M_INPUTS; ++j) x[j] = ({kind})in[j];
              {call}
            }}""",
        optimise,
    )
    assert library.self_test() == 0
    results = np.zeros((len(rows), outputs))
    for row, out in zip(np.ascontiguousarray(rows, float), results, strict=True):
        library.row(row.ctypes, out.ctypes)
    return results


def on_avr(folder, statements):
    """Run them on an ATmega1284P. Return what they report, and the static RAM of the image."""
    (folder / "main.c").write_text(
        f'#include "board.h"\n#include "m.h"\nint firmware(void) {{ {statements} return 0; }}\n'
    )
    command = ["avr-gcc", "-mmcu=atmega1284p", "-Os", "-Wall", "-Werror", f"-I{cortex_m.BOARD}"]
    command += ["main.c", cortex_m.BOARD / "board_avr.c", "-lm", "-o", "avr.elf"]
    subprocess.run(command, cwd=folder, check=True)
    emulator = ["simavr", "-m", "atmega1284p", "-f", "16000000", folder / "avr.elf"]
    printed = subprocess.check_output(emulator, stderr=subprocess.STDOUT, text=True, timeout=60)
    _, data, bss = subprocess.check_output(["avr-size", folder / "avr.elf"], text=True).split()[6:9]
    # simavr prints the serial port in green.
    reports = re.findall(r"32m([a-z]+) 0x([0-9a-f]{16})", printed)
    return {name: int(value, 16) for name, value in reports}, int(data) + int(bss)
