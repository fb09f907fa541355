"""The tutorial and the example work as they are written."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from hedgerow.demo.terminal import free_ports
from tests.support.parties import eventually

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def blocks(page, language):
    return "".join(re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))


def test_the_tutorial_and_the_python_examples(tmp_path):
    active, passive = map(str, free_ports(2))
    (tmp_path / "snippet.py").write_text(blocks("python.md", "python").replace("7000", active))
    script = "trap 'kill $(jobs -p); wait' EXIT\n" + blocks("tutorial.md", "sh").replace("7000", active).replace(
        "7001", passive
    )
    script += f"python {ROOT / 'examples/frame_to_report.py'}\npython snippet.py\n"
    ran = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "ok     shop: grants shop/customers." in ran.stdout
    assert re.search(r"bank +GetBranches .* OK", ran.stdout)
    assert re.search(r"credit@2: AUC 0\.7\d+, of which the shop adds 0\.0[5-9]", ran.stdout)
    assert re.search(r"^credit@1 0\.\d+$", ran.stdout, re.MULTILINE)
    assert "credit@2" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_dask_commands_listen_on_loopback_only(tmp_path):
    commands = [line for line in blocks("scaling.md", "sh").splitlines() if line.startswith("dask ")]
    script = "\n".join([*commands, "wait"]).replace("8786", str(free_ports(1)[0]))
    with (tmp_path / "log").open("w") as log:
        shell = psutil.Popen(["bash", "-c", script], cwd=tmp_path, env=ENVIRONMENT, stderr=log, start_new_session=True)
    try:
        eventually(lambda: (tmp_path / "log").read_text().count("Registered to") == 2)
        sockets = [one for process in shell.children(recursive=True) for one in process.net_connections()]
    finally:
        os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
    assert {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
