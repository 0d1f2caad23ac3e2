"""Builds firmware for Cortex-M cores and runs it under QEMU."""

import math
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
BOARD = ROOT / "examples/firmware"
Array = NDArray[Any]


@dataclass(frozen=True)
class Core:
    flags: tuple[str, ...]
    machine: str
    #: An instruction takes 256 ns of QEMU's time, and SysTick runs at the board's clock.
    ticks_per_instruction: float


CORES = {
    "m4": Core(
        ("-mthumb", "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"), "mps2-an386", 6.4
    ),
    "m0": Core(("-mthumb", "-mcpu=cortex-m0"), "microbit", 4.096),
}


@dataclass(frozen=True)
class Run:
    core: Core
    #: The signed 64-bit values that the program reported under each name.
    values: dict[str, list[int]]
    #: The whole image but its samples: the learner, the board's code and the C library's.
    flash: int
    static_ram: int
    symbols: set[str]

    @property
    def ram(self) -> int:
        return self.static_ram + self.values["stack"][0]

    def instructions(self, name: str) -> float:
        return float(np.mean(self.values[f"{name}_ticks"])) / self.core.ticks_per_instruction


def _output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} ended with {done.returncode}:\n{done.stderr[-3000:]}")
    return done.stdout + done.stderr


def run(core_name: str, folder: Path, sources: list[Path], *options: str) -> Run:
    """Compile the sources with the example's board, and run the image."""
    core = CORES[core_name]
    image = folder / "firmware.elf"
    flags = [*core.flags, "-O2", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off"]
    flags += ["-ffunction-sections", "-fdata-sections", f"-I{ROOT / 'include'}", f"-I{BOARD}"]
    objects = []
    for source in [*sources, BOARD / "board.c"]:
        language = ["-std=c99", "-pedantic"]
        if source.suffix == ".cpp":
            language = ["-std=c++20", "-fno-exceptions", "-fno-rtti"]
        objects.append(folder / f"{source.stem}.o")
        _output("arm-none-eabi-gcc", *flags, *language, *options, "-c", source, "-o", objects[-1])
    link = ["-nostdlib", "-Wl,--gc-sections", f"-T{BOARD / 'board.ld'}", "-lm", "-lc_nano", "-lgcc"]
    _output("arm-none-eabi-gcc", *core.flags, *objects, *link, "-o", image)

    qemu = "-display none -monitor none -serial none -icount shift=8,sleep=off"
    qemu += f" -semihosting-config enable=on,target=native -M {core.machine} -kernel"
    values = defaultdict(list)
    for name, value in map(
        str.split, _output("qemu-system-arm", *qemu.split(), image).splitlines()
    ):
        values[name].append((int(value, 16) + 2**63) % 2**64 - 2**63)
    lines = map(str.split, _output("arm-none-eabi-size", "-A", image).splitlines())
    sizes = defaultdict(
        int, {line[0]: int(line[1]) for line in lines if line and line[0][0] == "."}
    )
    return Run(
        core,
        values,
        sizes[".text"] + sizes[".ARM.exidx"] + sizes[".data"],
        sizes[".data"] + sizes[".bss"],
        {line.split()[-1] for line in _output("arm-none-eabi-nm", image).splitlines()},
    )


def _samples(folder: Path, **tables: tuple[str, Array]) -> Path:
    lines = ["#include <stdint.h>"]
    for name, (kind, values) in tables.items():
        listed = ",".join(map(repr, values.ravel().tolist()))
        lines.append(f'__attribute__((section(".samples"))) const {kind} {name}[] = {{{listed}}};')
    path = folder / "samples.c"
    path.write_text("\n".join([*lines, ""]))
    return path


def train_svm(core: str, folder: Path, X: Array, y: Array, model: Any) -> Run:
    """Train with a FixedPointSVC's settings, on inputs in [0, 1] and classes from 0."""
    fraction = model.frac_bits if model.input_frac_bits == "auto" else model.input_frac_bits
    kind = "uint8_t" if fraction < 8 else "uint16_t" if fraction < 16 else "int32_t"
    inputs = np.floor(X * 2.0**fraction + 0.5).astype(np.int64)
    guard = -1 if model.guard_bits == "auto" else model.guard_bits
    word = f"{{{model.int_bits}, {model.frac_bits}, {guard}, {fraction}}}"
    return run(
        core,
        folder,
        [
            ROOT / "bench/firmware/train_svm.cpp",
            _samples(folder, inputs=(kind, inputs), labels=("uint8_t", y)),
        ],
        *(f"-DROWS={len(X)}", f"-DFEATURES={X.shape[1]}", f"-DCLASSES={y.max() + 1}"),
        f"-DINPUT={kind}",
        f"-DSETTINGS={word}, {model.C}, {round(math.log2(model.gamma))}, {model.tol}",
    )


def train_ridge(
    core: str,
    folder: Path,
    rows: Array,
    real: str = "float",
    forgetting: float = 1.0,
    plain_loops: bool = False,
) -> tuple[Run, Array]:
    """Learn rows of features and a target. Also return the weights and then the intercept."""
    done = run(
        core,
        folder,
        [ROOT / "bench/firmware/train_ridge.cpp", _samples(folder, rows=(real, rows))],
        *(f"-DROWS={len(rows)}", f"-DFEATURES={rows.shape[1] - 1}", f"-DREAL={real}"),
        *(f"-DFORGETTING={forgetting}", f"-DPLAIN_LOOPS={int(plain_loops)}"),
        *(["-DFITLET_NO_UNROLL"] if real == "double" else []),
    )
    bits = np.array(done.values["weight"])
    return done, bits.astype(np.uint32).view(np.float32) if real == "float" else bits.view(float)


def predict_exported(core: str, folder: Path, rows: Array) -> tuple[Run, Array]:
    """Predict rows of bytes with the model in integers in m.h. Also return the scores."""
    source = folder / "main.c"
    source.write_text(f"""#include "board.h"
        #include "m.h"
        __attribute__((section(".samples"))) static const uint8_t rows[] =
            {{{",".join(map(str, rows.astype(int).ravel().tolist()))}}};
        volatile int frac_bits;
        int firmware(void) {{
          for (const uint8_t *row = rows; row != rows + sizeof rows; row += M_INPUTS) {{
            int64_t input[M_INPUTS], scores[M_SCORES];
            uint32_t clamped = 0;
            for (int j = 0; j < M_INPUTS; ++j) input[j] = row[j];
            const uint64_t start = board_ticks();
            const long predicted = m_predict(input, frac_bits, &clamped);
            board_report("prediction_ticks", board_ticks() - start);
            board_report("predicted", predicted);
            if (!m_scores(input, frac_bits, scores, 0)) return 1;
            for (int k = 0; k < M_SCORES; ++k) board_report("score", scores[k]);
          }}
          board_report("frac_bits", M_SCORE_FRAC_BITS);
          return m_self_test() != 0;
        }}""")
    done = run(core, folder, [source])
    scores = np.ldexp(np.array(done.values["score"], float), -done.values["frac_bits"][0])
    return done, scores.reshape(len(rows), -1)


def exported_alone(core: str, folder: Path) -> Run:
    """An image with nothing but the board and one prediction of the model in integers in m.h."""
    source = folder / "alone.c"
    source.write_text("""#include "board.h"
        #include "m.h"
        int64_t input[M_INPUTS];
        volatile int frac_bits;
        int firmware(void) {
          uint32_t clamped = 0;
          board_report("predicted", m_predict(input, frac_bits, &clamped) + clamped);
          board_report("stack", board_stack_used());
          return 0;
        }""")
    return run(core, folder, [source])
