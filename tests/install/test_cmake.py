"""fitlet in another CMake project: installed, or as a part of its build."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def prefix(run, fitlet_command, tmp_path_factory):
    """The build under test, installed and then moved, as an unpacked archive is."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", fitlet_command.resolve().parents[1], "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_installed_command_works(prefix, check_command):
    check_command(prefix / "bin/fitlet")


def test_another_project_finds_the_installed_library(run, prefix, tmp_path):
    example = ROOT / "examples/quick_start"
    run("cmake", "-GNinja", "-S", example, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "quick_start") == "ridge: 10 -> 21.000\nsvm: 0 1 1 0\n"


def test_the_installed_headers_include_no_dependency(run, prefix, tmp_path):
    include = prefix / "include"
    headers = [path.relative_to(include) for path in include.rglob("*.hpp")]
    (tmp_path / "all.cpp").write_text("".join(f"#include <{header}>\n" for header in headers))
    used = run("g++", "-std=c++20", "-M", "-I", include, tmp_path / "all.cpp")
    assert "fitlet/svm.hpp" in used
    assert not [name for name in ("/fmt/", "/hwy/", "/nlohmann/", "/zlib.h") if name in used]


def test_a_parent_project_gets_only_an_optimised_library(run, tmp_path):
    parent = ROOT / "tests/install/parent"
    run("cmake", "-GNinja", "-S", parent, "-B", tmp_path, CMAKE_BUILD_TYPE="", CXXFLAGS="")
    compiled = json.loads((tmp_path / "compile_commands.json").read_text())
    flags = {Path(entry["file"]): entry["command"].split() for entry in compiled}

    own = flags.pop(ROOT / "examples/quick_start/main.cpp")
    assert not [flag for flag in own if flag.startswith(("-W", "-O", "-f", "-D"))]
    for source, theirs in flags.items():
        assert source.is_relative_to(ROOT / "src") or source.is_relative_to(tmp_path)
        assert "-O3" in theirs
        assert "-Werror" not in theirs

    run("cmake", "--install", tmp_path, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()
    assert not list(tmp_path.rglob("CPackConfig.cmake"))
