"""The README's commands run, and the manual's links and examples hold."""

import asyncio
import os
import re
import shlex
import subprocess
import sys

import pytest

from memory.policy import Policies
from server.settings import load_settings
from server.statuses import STATUSES
from tests.support.servers import ROOT, cli

PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md")])


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"))


async def test_the_readmes_commands_and_example_run(api):
    environment = os.environ | {"MEMORY_STEWARD_ADDRESS": api.address}
    make, commands = blocks("README.md", "sh")
    for line in make.splitlines():
        subprocess.run([*line.split()[:2], "--dry-run"], cwd=ROOT, check=True, capture_output=True)
    for line in commands.splitlines():
        done = await cli(*shlex.split(line)[1:], cwd=ROOT, env=environment)
        assert done.returncode == 0, done.stderr
    assert "ferry 2.1.0" in done.stdout

    [example] = blocks("README.md", "python")
    command = [sys.executable, "-c", example]
    printed = await asyncio.to_thread(subprocess.check_output, command, env=environment)
    assert b"Kubernetes" in printed


def test_the_settings_pages_files_are_accepted(tmp_path):
    settings, policy = blocks("docs/settings.md", "yaml")
    (file := tmp_path / "file.yaml").write_text(settings)
    assert load_settings(file).sources[0].safe_to_call_early
    file.write_text(policy)
    assert Policies(file).of("acme").rules.language == "Norwegian"


def test_the_api_page_has_every_error_reason():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [reason for _, reason in STATUSES.values() if f"`{reason}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
