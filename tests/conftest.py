import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from convcli import cli


@dataclass
class Run:
    code: int
    data: bytes
    err: str

    @property
    def out(self):
        return self.data.decode()

    @property
    def words(self):
        return self.out.split()


@pytest.fixture
def convcli(capfdbinary, monkeypatch, tmp_path):
    """Run a command in this process, in an empty folder, as if piped. It must exit with `code`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def run(*args, stdin=b"", code=0):
        piped = tmp_path.with_name(tmp_path.name + ".stdin")
        piped.write_bytes(stdin.encode() if isinstance(stdin, str) else stdin)
        with piped.open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            status = cli.run([str(arg) for arg in args])
        out, err = capfdbinary.readouterr()
        result = Run(status, out, err.decode())
        assert code is None or status == code, result
        return result

    return run


@pytest.fixture
def shell(tmp_path):
    """Run a line of bash in an empty folder, with this Python's convcli on the path."""
    if os.name != "posix":
        pytest.skip("needs bash")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(line, cwd=tmp_path, **env):
        done = subprocess.run(
            ["bash", "-c", line],
            cwd=cwd,
            env={**os.environ, "PATH": path, "COLUMNS": "80", **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
        )
        return Run(done.returncode, done.stdout, done.stderr.decode())

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def fuzz_seeds():
    """CONVCLI_FUZZ sets the number of rounds."""
    return range(int(os.environ.get("CONVCLI_FUZZ", 150)))


@pytest.fixture(scope="session")
def corpus():
    """The folder of public test files."""
    if "CONVCLI_CORPUS" not in os.environ:
        pytest.skip("CONVCLI_CORPUS does not name the public test files")
    return Path(os.environ["CONVCLI_CORPUS"]).resolve()
