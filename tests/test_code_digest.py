"""Which edits of a plug-in change its digest, and which do not."""

import shutil
import sys
from importlib import invalidate_caches

import pytest
from forgetting import forget_code

from emodsc.core import code_modules, code_records
from emodsc.core.code_digest import code_digest
from emodsc.core.hashing import digest, rank

PLUG_IN = {
    "plug/__init__.py": "from .near import shift",
    "plug/main.py": '''"""A module."""
import logging
from dataclasses import dataclass
from importlib import import_module
from typing import ClassVar

import math as maths
from pydantic import Field

import patches
from emodsc.features.base import Feature
from plug import near, shift
from plug.stars import *

log = logging.getLogger(__name__)
SCALE = 2
UNUSED = 1


@dataclass
class Pair:
    low: int = 0


class Mine(Feature):
    """A class."""

    series: ClassVar[bool] = False
    count: int = Field(4, ge=1, description="How many")

    def compute(self, signal):
        from beside import lazily

        unused = UNUSED_TOO = 5  # A comment.
        log.info("Computing %s", self.count)
        log.debug("%s", near.draw())
        if not len(signal):
            message = f"{self.count} is too many"
            raise ValueError(message)
        assert signal, "empty"
        mode = "fast"
        named = import_module("by_name").value
        floor = maths.floor(SCALE * near.TABLE["gain"] + Pair().low + UNUSED_TOO)
        return lazily(shift(floor), mode, f"{named:>{unused}}", starred, near.STEPS)


class Other(Feature):
    def compute(self, signal):
        return UNUSED
''',
    "plug/near.py": """
TABLE = {"gain": 3}
TABLE["gain"] += 4

def shift(x, by=6):
    return x + by

def draw():
    return 7

def spare():
    return 8

STEPS = []

def step(function):
    STEPS.append(function)

@step
def registered():
    return 9
""",
    "plug/stars.py": "starred = 10\nnot_starred = 11",
    "beside.py": "def lazily(*given):\n    return given[12]",
    "by_name.py": "value = 13",
    "patches.py": "from plug import near\nnear.TABLE['gain'] = 14",
}


@pytest.fixture
def digest_after(tmp_path, monkeypatch):
    def write(*edits, **files):
        sources = PLUG_IN | files
        for old, new in edits:
            assert any(old in source for source in sources.values())
            sources = {name: source.replace(old, new) for name, source in sources.items()}
        shutil.rmtree(tmp_path / "plug", ignore_errors=True)
        (tmp_path / "plug").mkdir()
        for name, source in sources.items():
            (tmp_path / name).write_text(source)
        invalidate_caches()
        forget_code()
        return code_digest("plug.main:Mine")

    monkeypatch.syspath_prepend(tmp_path)
    yield write
    forget_code()
    assert "plug" not in sys.modules


@pytest.mark.parametrize(
    "edit",
    [
        ("A comment", "Another"),
        ("A module", "Another"),
        ('"""A class."""', ""),
        ('mode = "fast"', "mode = (\n'fa'\n'st')"),
        ("compute(self, signal)", "compute(self, signal: 'list[float]') -> maths.Real"),
        ("SCALE = 2", "SCALE: float = 2"),
        ('mode = "fast"', 'mode: str = "fast"'),
        ("series: ClassVar[bool]", "series"),
        ("low: int", "low: float"),
        ("How many", "The count"),
        ("Computing %s", "Working on %s"),
        ("        assert", "        print('Here', len(signal))\n        assert"),
        ("{self.count} is too many", "Too many: {self.count!r}"),
        ('"empty"', '"no samples"'),
        ("UNUSED = 1", "UNUSED = 2\nUNUSED_TOO = 3"),
        ("return UNUSED\n", "return 0\nclass New(Mine): ...\nif __name__ == '__main__': New()"),
        ("return 8", "return 0"),
        ("not_starred = 11", "not_starred = 0"),
        ("import logging", "import logging, soxr"),
        ("maths", "m"),
        ("lazily(shift(", "lazily(near.shift("),
    ],
)
def test_a_harmless_edit_leaves_the_digest(digest_after, edit):
    assert digest_after(edit) == digest_after()


@pytest.mark.parametrize(
    "edit",
    [
        ("SCALE = 2", "SCALE = 2.0"),
        ("SCALE *", "SCALE /"),
        ('"fast"', '"slow"'),
        ("{named:>", "{named:<"),
        ("count: int", "count: float"),
        ("Field(4", "Field(5"),
        ("ge=1", "ge=2"),
        ("bool] = False", "bool] = True"),
        ("low: int = 0", "low: ClassVar[int] = 0"),
        ("not len(signal)", "len(signal)"),
        ("raise ValueError", "raise KeyError"),
        ("import math as", "import cmath as"),
        ('"gain": 3', '"gain": 0'),
        ("+= 4", "+= 0"),
        ("by=6", "by=0"),
        ("return 7", "return 0"),
        ("return 9", "return 0"),
        ("starred = 10", "starred = 0"),
        ("given[12]", "given[0]"),
        ("value = 13", "value = 0"),
        ("] = 14", "] = 0"),
        ("import shift", "import spare as shift"),
    ],
)
def test_a_real_edit_changes_the_digest(digest_after, edit):
    assert digest_after(edit) != digest_after()


def test_a_definition_may_move_and_be_imported_at_any_time(digest_after):
    moved = digest_after(
        ("        from beside import lazily\n", ""),
        ("import patches", "import patches\nfrom .moved import lazily"),
        **{"plug/moved.py": PLUG_IN["beside.py"]},
    )
    assert moved == digest_after()


@pytest.mark.parametrize(
    "source",
    [
        "def hidden(): return 1\ndef lazily(): return globals()['hidden']()",
        "import by_name\nby_name.x = 1\ndef lazily(): return getattr(by_name, 'x')",
        "def __getattr__(name): return 1",
        "def lazily():\n    text = '1'\n    return '{text}'.format(**locals())",
        "def lazily():\n a = ''\n def b():\n  nonlocal a\n  a = '1'\n b()\n return a",
        "from losses import SquaredError\ndef lazily(): return SquaredError(1)",
        "class Found(Exception): ...\ndef lazily(): raise Found(1)",
        "class Given:\n    def get(self): return 1\ndef lazily(given: 'Given'): return given.get()",
    ],
)
def test_what_is_reached_in_a_roundabout_way_counts(digest_after, source):
    first, second = (digest_after(**{"beside.py": source.replace("1", n)}) for n in "12")
    assert first != second


def test_the_digest_is_the_same_in_each_version_of_python(digest_after):
    detached = (
        "from emodsc.features.base import Feature",
        "from pydantic import BaseModel as Feature",
    )
    assert digest_after(detached) == "1799ef59d7c38172ba9f28e9bb1491a3"


def test_the_hashes_never_change_since_no_key_covers_their_code():
    assert (digest("a", [1]), rank("a", 1)) == (
        "8d35202f86721a9a4d755b2f49877b1f",
        9936029452194164873,
    )


def test_a_root_that_has_moved_is_an_error_and_not_an_empty_digest():
    for root in ("emodsc.training.fit:gone", "emodsc.gone:train_experiment"):
        with pytest.raises(LookupError):
            code_digest(root)


def test_a_digest_is_remembered_until_its_record_or_the_method_changes(
    digest_after, store, monkeypatch
):
    def parses():
        parsed.clear()
        return digest_after(), bool(parsed)

    parsed, scope_of = [], code_modules.Scope.of
    monkeypatch.setattr(code_modules.Scope, "of", lambda *g: parsed.append(1) or scope_of(*g))
    first, _ = parses()
    assert parses() == (first, False)
    (record,) = store.glob("digests/*")
    for damaged in (record.read_text().replace(first, "0" * 32), "", "[]", '{"read": ["a b"]}'):
        record.write_text(damaged)
        assert parses() == (first, True)
    monkeypatch.setattr(code_records, "_METHOD", "another")
    assert parses() == (first, True)


@pytest.mark.parametrize(
    ("before", "added"),
    [
        ("from elsewhere import lazily", "elsewhere.py"),
        ("import plug\ndef lazily(): return vars(plug)", "plug/new.py"),
    ],
)
def test_a_module_that_appears_changes_a_remembered_digest(digest_after, before, added):
    first = digest_after(**{"beside.py": before})
    assert digest_after(**{"beside.py": before, added: "lazily = 1"}) != first


def test_a_store_that_cannot_be_written_does_not_stop_a_digest(digest_after, store):
    store.write_text("No folder.")
    assert digest_after() == digest_after()
