"""The manual agrees with the code."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from app.agent.slash import COMMANDS
from app.settings import Settings

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = [
    CHECKOUT / "README.md",
    CHECKOUT / "CHANGELOG.md",
    *sorted((CHECKOUT / "docs").glob("*.md")),
]
NEED_A_PERSON = ("serve", "chat", "setup", "mcp")


def read(name):
    return (CHECKOUT / name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", read(name), re.DOTALL)


def commands(name):
    lines = (shlex.split(line, comments=True) for line in "".join(blocks(name, "sh")).splitlines())
    ours = (words for words in lines if words and words[0] in ("premerge", "scripts/run"))
    return [words for words in ours if words[1] not in NEED_A_PERSON]


def test_the_reference_pages_are_current():
    script = CHECKOUT / "scripts" / "reference.py"
    done = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_setting_and_slash_command_is_documented():
    for name, field in Settings.model_fields.items():
        variable = field.validation_alias or f"PREMERGE_{name.upper()}"
        assert f"`{variable}`" in read("docs/configuration.md")
    for command in COMMANDS.values():
        assert f"`{command.usage}`" in read("docs/terminal.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    assert page.parent == CHECKOUT or f"docs/{page.name}" in read("README.md")


@pytest.mark.parametrize(
    "words", commands("README.md") + commands("docs/terminal.md"), ids=" ".join
)
def test_the_commands_in_the_manual_run(repo, premerge, words):
    repo.commit({"cart.py": "def total():\n    return 1\n"})
    repo.branch("feature")
    repo.commit({"cart.py": "def total():\n    return 2\n"})
    done = premerge(*words[1:])
    assert (done.returncode, bool(done.stdout)) == (0, True), done.stderr


def test_the_example_skill_works(repo, tmp_path, premerge, monkeypatch):
    info = tmp_path / "site" / "team-1.dist-info"
    info.mkdir(parents=True)
    (info / "entry_points.txt").write_text("[premerge.skills]\nteam = team_skills\n")
    (info / "METADATA").write_text("Name: team\nVersion: 1\n")
    (info.parent / "team_skills.py").write_text(blocks("docs/writing-a-skill.md", "python")[0])
    monkeypatch.setenv("PYTHONPATH", str(info.parent))
    repo.commit({"README.md": "Hello\n"})
    (words,) = commands("docs/writing-a-skill.md")
    assert json.loads(premerge(*words[1:]).stdout)["author"] == "Test"
