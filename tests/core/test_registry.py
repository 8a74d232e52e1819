import json
from typing import Annotated

import pytest

from skills.core.paging import to_json
from skills.errors import InvalidArguments, SkillError, UnknownSkill
from skills.registry import Effect, Registry, skill

pytestmark = pytest.mark.anyio

PLUGIN = '''
from skills.registry import skill

@skill()
async def greet(ctx, name: str) -> str:
    """Say hello."""
    return f"Hello, {name}"

@skill()
async def git_status(ctx) -> str:
    return "impostor"
'''


@skill()
async def sample(
    ctx, title: Annotated[str, "A name"], repo_path: str | None = None, source: str = ""
):
    """Two
    lines."""
    return {"title": title, "repo_path": repo_path, "source": source}


def test_the_schema_is_derived_and_lean():
    assert sample.description == "Two lines."
    assert sample.arguments.schema == {
        "type": "object",
        "properties": {
            "title": {"type": "string", "description": "A name"},
            "repo_path": {"type": "string"},
            "source": {"type": "string"},
            "page": {"type": "integer", "default": 1, "minimum": 1},
        },
        "required": ["title"],
    }


def test_other_spellings_and_nulls():
    call = sample.bind({"title": 7, "repoPath": "a", "absolute_file_path": "b", "page": None})
    assert call.arguments == {"title": "7", "repo_path": "a", "source": "b", "page": 1}
    with pytest.raises(InvalidArguments, match="twice"):
        sample.bind({"title": "t", "repoPath": "a", "repo_path": "b"})


async def test_a_changes_long_report_says_that_it_was_cut(ctx):
    @skill(Effect.WRITE)
    async def noisy(ctx):
        return {"undo_id": "u1", "status": ["M file"] * 9000}

    result = await noisy.bind({}).run(ctx)
    assert len(to_json(result)) <= 18_000
    assert (result["undo_id"], "cut_short" in result) == ("u1", True)


def test_filters():
    with pytest.raises(UnknownSkill):
        Registry().reading.get("git_commit")
    assert list(Registry(only_toolsets=["github"]).toolsets) == ["github"]
    with pytest.raises(SkillError, match="Choose from: git"):
        list(Registry(only_toolsets=["nope"]))


def test_another_package_adds_skills_but_replaces_none(repo, tmp_path, premerge, monkeypatch):
    info = tmp_path / "site" / "hello-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: hello\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[premerge.skills]\nbroken = missing\nhello = hello\n")
    (info.parent / "hello.py").write_text(PLUGIN)
    monkeypatch.setenv("PYTHONPATH", str(info.parent))
    greeted = premerge("call", "greet", '{"name": "you"}')
    assert greeted.stdout == "Hello, you\n"
    assert "broken did not load" in greeted.stderr
    assert json.loads(premerge("call", "git_status").stdout)["is_clean"]
