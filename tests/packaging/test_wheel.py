"""The wheel, installed outside the checkout with only the packages that it asks for, runs the demo."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
SOURCES = [
    ROOT / "hedgerow",
    ROOT / "common/hedgerow_common",
    ROOT / "active_service/hedgerow_active",
    ROOT / "passive_service/hedgerow_passive",
]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    (built,) = folder.iterdir()
    return built


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """A new environment. Its dependencies are links into this one, whose editable install and tools it cannot see."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    subprocess.run([*PIP, "--python", folder / "bin/python", "install", "--no-deps", "--no-index", wheel], check=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (own,) = metadata.distributions(path=[str(site)])
    links = {file.parts[0]: each.locate_file(file.parts[0]) for each in dependencies(own) for file in each.files}
    for name in links.keys() - {"..", "__pycache__"}:
        (site / name).symlink_to(links[name])
    lend_kernels(site)
    return folder


def lend_kernels(site):
    """Those that the checkout has compiled, which saves a minute. numba takes them if the sources' times are equal."""
    for package in SOURCES:
        for source in package.rglob("*.py"):
            installed = site / source.relative_to(package.parent)
            shutil.copystat(source, installed)
            for compiled in source.parent.glob(f"__pycache__/{source.stem}.*.nb[ic]"):
                shutil.copy(compiled, installed.parent / "__pycache__")


def dependencies(distribution):
    for requirement in map(Requirement, distribution.requires or []):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            found = metadata.distribution(requirement.name)
            yield found
            yield from dependencies(found)


def run(command, folder):
    """With none of this process's settings: no PYTHONPATH or home."""
    environment = {"PATH": os.defpath, "HOME": str(folder), "TMPDIR": str(folder)}
    # Files, not pipes, which a process that was left behind would hold open.
    with (folder.parent / "stdout").open("w+") as out, (folder.parent / "stderr").open("w+") as err:
        code = subprocess.run(command, cwd=folder, env=environment, stdout=out, stderr=err).returncode
    assert code == 0, Path(err.name).read_text()
    return Path(out.name).read_text()


def started_in(folder):
    processes = psutil.process_iter(["environ"])
    return [process for process in processes if (process.info["environ"] or {}).get("TMPDIR") == str(folder)]


@pytest.fixture(scope="module")
def demo(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "elsewhere"
    folder.mkdir()
    try:
        printed = run([installed / "bin/hedgerow", "demo"], folder)
        _, left = psutil.wait_procs(started_in(folder), timeout=2)
        yield SimpleNamespace(printed=printed, folder=folder, left=[process.cmdline() for process in left])
    finally:
        for process in started_in(folder):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def test_the_wheel_holds_every_file_of_the_four_packages_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {
        file.relative_to(package.parent).as_posix()
        for package in SOURCES
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert {f"{package.name}/py.typed" for package in SOURCES} <= packed
    assert {"hedgerow_active/report/templates/page.html", "hedgerow_active/report/templates/page.css"} <= packed


def test_the_installed_packages_do_not_come_from_the_checkout(installed, tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    script = "import sys\nfor name in sys.argv[1:]: print(__import__(name).__file__)\nprint(*sys.path, sep='\\n')"
    paths = run([installed / "bin/python", "-c", script, *(package.name for package in SOURCES)], folder).splitlines()
    assert all(Path(path).resolve().is_relative_to(installed) for path in paths[: len(SOURCES)])
    assert not {ROOT, *(package.parent for package in SOURCES)} & set(map(Path, paths))
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert run([installed / "bin/hedgerow", "--version"], folder) == f"{version}\n"


def test_the_demo_leaves_no_process_or_file(demo):
    assert demo.left == []
    assert list(demo.folder.iterdir()) == []


def test_the_demo_shows_each_step_of_the_workflow(demo):
    assert re.findall(r"^(\d)\. ", demo.printed, re.MULTILINE) == list("1234567")
    commands = set(re.findall(r"^\$ hedgerow (\w+)", demo.printed, re.MULTILINE))
    assert commands >= {"init", "dataset", "peer", "serve", "status", "train", "predict", "usage"}
    assert "synthetic" in demo.printed
    assert demo.printed.endswith("Both services have stopped. Their files are deleted.\n")


def test_the_demo_shows_that_the_shops_columns_help(demo):
    root, per_node, sealed = re.findall(r"^AUC +([\d.]+) +([\d.]+)$", demo.printed, re.MULTILINE)
    with_partners, own_columns = map(float, root)
    assert with_partners - 0.05 > own_columns > 0.55
    assert per_node == root
    assert float(sealed[0]) - 0.05 > own_columns
    assert "Both exchanges gave identical scores." in demo.printed


def test_the_demo_scores_those_whom_the_shop_holds_and_the_others(demo):
    assert "\nphone,prediction,score,status,model,new_values,partners,fallback_reason\n" in demo.printed
    assert re.search(r"^0\d{10},(yes|no),0\.\d+,ok,credit@1,,shop/customers,$", demo.printed, re.MULTILINE)
    assert re.search(r"^0\d{10},(yes|no),0\.\d+,partial,credit@1,,,$", demo.printed, re.MULTILINE)
