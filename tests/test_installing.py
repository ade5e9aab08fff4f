"""What a user's machine gets: pins that fit each Python, and libraries that report to nobody."""

import os
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet


@pytest.mark.parametrize("python", ["3.11.2", "3.13.0"])
def test_every_pin_admits_debians_python_and_the_newest_supported(python):
    pins = (Path(__file__).parents[1] / "requirements.lock").read_text().split()
    locked = [each for each in distributions() if f"{each.name}=={each.version}" in pins]
    assert len(locked) > len(pins) / 2
    needs = {each.name: SpecifierSet(each.metadata.get("Requires-Python", "")) for each in locked}
    assert [name for name in needs if python not in needs[name]] == []


def test_importing_emodsc_turns_telemetry_off():
    script = (
        "import os, emodsc; from huggingface_hub import constants;"
        "print(constants.HF_HUB_DISABLE_TELEMETRY, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    plain = {k: v for k, v in os.environ.items() if not k.endswith(("TELEMETRY", "DO_NOT_TRACK"))}
    said = subprocess.check_output([sys.executable, "-c", script], env=plain, text=True)
    assert said.split() == ["True", "1"]
