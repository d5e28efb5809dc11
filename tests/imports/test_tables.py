"""Every row of the import tables, against the installed Ray."""

import importlib
import importlib.util
import sys
from pathlib import Path

import pytest
from rllib_migrate.codemods.rules.imports import inventory
from rllib_migrate.codemods.rules.imports.successors import successor
from rllib_migrate.codemods.rules.imports.tables import MODULES, NAMES, RENAMED, STUBS


def resolves(dotted):
    module, _, name = dotted.rpartition(".")
    try:
        if importlib.util.find_spec(dotted):
            return True
    except ImportError:
        pass
    try:
        return hasattr(importlib.import_module(module), name)
    except ImportError as error:
        # A module of Ray's that needs a library that is not installed does exist.
        return not (error.name or "").startswith("ray")


def test_the_inventory_is_that_of_the_installed_ray():
    import ray

    path = Path(__file__).with_name("make_inventory.py")
    spec = importlib.util.spec_from_file_location("make_inventory", path)
    spec.loader.exec_module(maker := importlib.util.module_from_spec(spec))
    assert ray.__version__.startswith(inventory.RAY_VERSION)
    assert maker.inventory().splitlines() == inventory.INVENTORY.read_text().splitlines()


def test_the_inventory_agrees_with_imported_modules():
    import ray.rllib.algorithms  # noqa: F401

    loaded = [name for name in sys.modules if name.startswith(("ray.rllib", "ray.tune", "ray.air"))]
    assert len(loaded) > 200
    for name in loaded:
        public = (member for member in vars(sys.modules[name]) if member[0].isalpha())
        assert [member for member in public if not inventory.exists(f"{name}.{member}")] == []


@pytest.mark.parametrize(("old", "new"), [*MODULES.items(), *NAMES.items()])
def test_a_move_leads_from_a_dead_name_to_a_live_one(old, new):
    assert resolves(f"ray.{old}") == (f"ray.{old}" in STUBS)
    assert resolves(f"ray.{new}")
    assert successor(f"ray.{old}") == f"ray.{new}"


@pytest.mark.parametrize(("old", "new"), RENAMED.items())
def test_a_renamed_name_is_gone_wherever_the_new_one_is(old, new):
    lines = (line.split() for line in inventory.INVENTORY.read_text().splitlines())
    homes = [module for module, *names in lines if new in names and old not in names]
    home = min((module for module in homes if module.startswith("ray.rllib")), key=len)
    assert resolves(successor(f"{home}.{old}"))
    assert not resolves(f"{home}.{old}")


@pytest.mark.parametrize("dotted", STUBS)
def test_a_stub_only_raises(dotted):
    module, _, name = dotted.rpartition(".")
    with pytest.raises(ValueError, match="deprecated"):
        getattr(importlib.import_module(module), name)()
