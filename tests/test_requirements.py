"""The pinned files agree with pyproject.toml."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).resolve().parents[1]


def versions(lines, operator):
    return {
        requirement.name: Version(clause.version)
        for requirement in map(Requirement, lines)
        for clause in requirement.specifier
        if clause.operator == operator
    }


def test_the_lowest_pins_are_the_lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    dependencies = project["dependencies"] + project["optional-dependencies"]["postgres"]
    bounds = versions(dependencies, ">=")
    pins = versions((ROOT / "requirements" / "lowest.txt").read_text().splitlines(), "==")
    assert set(bounds) == {Requirement(line).name for line in dependencies}
    assert {name: pins.get(name) for name in bounds} == bounds


@pytest.mark.parametrize("name", ["base.txt", "dev.txt"])
def test_an_intel_mac_gets_no_pin_that_lacks_a_wheel_for_it(name):
    intel_mac = {"sys_platform": "darwin", "platform_machine": "x86_64"}
    lines = (ROOT / "requirements" / name).read_text().splitlines()
    applying = [
        line for line in lines if not (marker := Requirement(line).marker) or marker.evaluate(intel_mac)
    ]
    pins = versions(applying, "==")
    assert pins["cryptography"] < Version("49")
    assert pins.keys() & {"accelerate", "peft", "pytorch-tabnet", "torch"} == set()
