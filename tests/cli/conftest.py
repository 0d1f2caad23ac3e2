import json
import subprocess

import numpy as np
import pytest


class Cli:
    """Runs the fitlet command in a folder of its own."""

    def __init__(self, command, folder):
        self.command = command
        self.folder = folder

    def start(self, *arguments, **options):
        return subprocess.Popen([self.command, *map(str, arguments)], cwd=self.folder, **options)

    def run(self, *arguments, code=0, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        done = subprocess.run([self.command, *map(str, arguments)], cwd=self.folder, **options)
        assert done.returncode == code, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def lines(self, *arguments, **options):
        return self.run(*arguments, **options).stdout.splitlines()

    def numbers(self, *arguments, **options):
        return np.loadtxt(self.lines(*arguments, **options), delimiter=",")

    def error(self, *arguments, code=1, **options):
        return self.run(*arguments, code=code, **options).stderr

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name


@pytest.fixture
def cli(fitlet_command, tmp_path):
    return Cli(fitlet_command, tmp_path)


@pytest.fixture
def pets(cli):
    """A small table with a category, a missing cell and text labels."""
    rows = ["4,short,cat", "30,long,dog", "5,long,cat", ",short,dog", "3,short,cat", "25,short,dog"]
    return cli.write("pets.csv", "\n".join(["weight,fur,animal", *rows, ""]))
