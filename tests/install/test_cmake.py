"""fitlet in another CMake project: installed, or as a part of its build."""

import json
import subprocess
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


def test_the_packages_have_the_licence_of_all_that_they_contain(prefix, check_licences):
    # CPack fills the .deb and the .tar.gz by the same install rules.
    check_licences(prefix / "share/doc/fitlet/licenses")


def test_hardware_can_be_left_out(run, tmp_path):
    options = [
        "-DFITLET_BUILD_HARDWARE=OFF",
        "-DFITLET_UNITY=OFF",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    ]
    run("cmake", "-GNinja", "-S", ROOT, "-B", tmp_path, *options)
    compiled = (tmp_path / "compile_commands.json").read_text()
    assert "cli/main.cpp" in compiled
    assert not [name for name in ("src/hardware", "cli/noc", "cli/fpga") if name in compiled]
    assert "boost" not in (tmp_path / "build.ninja").read_text().lower()


def test_a_download_with_another_hash_is_refused(tmp_path):
    (tmp_path / "release.tar.gz").write_text("not the release")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user NONE)
        include({ROOT}/cmake/find_or_download.cmake)
        fitlet_dependency(absent PACKAGE absent TARGET absent::absent DEBIAN libabsent-dev
                          URL {tmp_path}/release.tar.gz SHA256 {"0" * 64})""")
    done = subprocess.run(["cmake", "-B", "build"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0
    assert "libabsent-dev" in done.stderr
    assert "does not match expected value" in " ".join((done.stdout + done.stderr).split())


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
    assert not [
        name for name in ("/fmt/", "/hwy/", "/nlohmann/", "/isa-l/", "/boost/") if name in used
    ]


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
