import copy
import io
import json
import sys
from typing import NamedTuple

import pytest

from treekit import cli
from treekit.registry import registry


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder. It has to end with `status`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setattr(registry(), "entries", {kind: copy.copy(found) for kind, found in registry().entries.items()})

    def run(*arguments, status=0, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        outcome = Outcome(cli.run([str(argument) for argument in arguments]), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture
def file(tmp_path):
    """Writes a file whose lines are given apart by spaces, unless the text has line ends of its own."""

    def file(name, text):
        (tmp_path / name).write_text(text if "\n" in text else text.replace(" ", "\n") + "\n", encoding="utf-8")
        return name

    return file
