import json
import os
import subprocess

import pytest

from skills.checks import new_errors
from skills.checks.checkers.typescript import TypeScript
from skills.tools.changes import change_map, check_merge
from tests.support.serving import PREMERGE

pytestmark = pytest.mark.anyio

LIBRARY = "def fetch_user(user_id):\n    return user_id\n"
TOKEN = "ghp_" + "a1B2c3D4e5" * 4
GAP = "\n# apart\n" * 4


def found(result, key="blocking"):
    return [(one["path"], one["line"], one["kind"]) for one in result[key]]


def program(folder, name, script):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.parametrize("committed", [True, False])
async def test_a_call_added_on_the_base_meanwhile(repo, ctx, committed):
    repo.commit({"users.py": LIBRARY, "app.py": "import users\n"})
    repo.git("branch", "work")
    repo.commit({"app.py": "import users\nusers.fetch_user(1)\n"})
    repo.git("switch", "-q", "work")
    (repo.commit if committed else repo.write)({"users.py": LIBRARY.replace("fetch_", "load_")})
    objects = repo.git("count-objects")

    assert (await change_map(ctx))["stale_references"] == [
        {
            "symbol": "fetch_user",
            "path": "app.py",
            "line": 2,
            "reason": "renamed",
            "detail": "Module `users` has no member `fetch_user`",
            "defined_in": "users.py",
            "code": "users.fetch_user(1)",
            "certain": True,
            "on_base": True,
        }
    ]
    assert repo.git("count-objects") == objects


async def test_what_the_base_removed_and_what_both_sides_defined(checked):
    start = {"users.py": LIBRARY, "a.rb": "def old_way\nend\n", "two.py": GAP, "b.py": GAP}
    ours = {"b.py": GAP + "from users import fetch_user\n", "b.rb": "old_way\n"}
    ours |= {"two.py": GAP + "def f(): pass\n"}
    theirs = {"users.py": "", "a.rb": "", "b.py": "x = 1" + GAP, "two.py": "def f(): pass" + GAP}
    result = await checked(start, ours, theirs)
    assert found(result) == [("b.py", 9, "stale-reference")]
    assert found(result, "warnings") == [
        ("b.rb", 1, "stale-reference"),
        ("two.py", 9, "duplicate-definition"),
    ]
    assert "By name only: 1 changed file (.rb)." in result["checked"]


async def test_a_conflict_is_reported_once_and_hides_no_other_fault(checked):
    start = {"a.py": "x = 0\n", "users.py": LIBRARY, "c.py": "from users import fetch_user\n"}
    ours = {"a.py": "ours = 1\n", "b.py": "from a import ours\n", "users.py": ""}
    result = await checked(start, ours, {"a.py": "theirs = 2\n"})
    assert found(result) == [("a.py", 1, "merge-conflict"), ("c.py", 1, "stale-reference")]
    assert (result["warnings"], result["not_checked"]) == ([], ["Code with a conflict: `a.py`."])
    assert result["headline"].startswith("Blocked: 1 merge conflict, 1 stale reference.")


async def test_secrets_block_unless_old_allowed_or_in_tests_and_are_never_shown(checked):
    other = TOKEN.replace("a1", "z9")
    ours = {
        "old.txt": f"moved\nkey: {other}\n",
        "a.py": f"missing('{TOKEN}')\nb = '{TOKEN}'  # gitleaks:allow\n",
        "tests/a.txt": TOKEN,
        "requirements.txt": f"git+https://{TOKEN}@example.invalid/a.git  # gitleaks:allow\n",
    }
    result = await checked({"old.txt": other}, ours)
    assert found(result) == [("a.py", 1, "secret"), ("a.py", 1, "stale-reference")]
    assert [kind for _, _, kind in found(result, "warnings")] == ["secret", "dependency"]
    assert TOKEN[4:12] not in json.dumps(result)


async def test_only_the_base_can_exclude_and_it_is_said(checked):
    config = ".github/premerge.toml"
    ours = {config: 'exclude = ["*"]', "gen/a.py": "def f(:\n", "a.py": "def f(:\n"}
    result = await checked({config: 'exclude = ["gen/"]'}, ours)
    assert found(result) == [("a.py", 1, "syntax-error")]
    assert result["not_checked"] == [f"Excluded by {config}: `gen/a.py`."]


async def test_fingerprints_outlast_shifted_lines(repo, ctx):
    repo.commit({})
    repo.write({"a.py": "missing()\n"})
    (first,) = (await check_merge(ctx))["blocking"]
    repo.write({"a.py": "other()\n\nmissing()\n"})
    other, second = (await check_merge(ctx))["blocking"]
    assert (second["line"], second["fingerprint"]) == (3, first["fingerprint"])
    assert other["fingerprint"] != first["fingerprint"]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (None, "is not installed"),
        ("exit 9", "exited with 9"),
        ("true", "checked no types"),
        ("sleep 60", "was stopped"),
    ],
)
async def test_a_checker_that_gives_no_answer_makes_it_unknown(
    checked, ctx, monkeypatch, tmp_path, script, said
):
    with monkeypatch.context() as patch:
        if script is None:
            patch.setattr(TypeScript, "program", "no-tsc")
        else:
            patch.setenv("PATH", program(tmp_path / "bin", "tsc", script))
            patch.setattr(new_errors, "SECONDS", 1 if "sleep" in script else 60)
        result = await checked({}, {"a.ts": "export const a = b\n"})
    assert result["verdict"] == "unknown"
    assert f"tsc` {said}" in result["not_checked"][0]
    assert not list((ctx.host.home / "tmp").iterdir())


async def test_nothing_of_the_repository_runs_and_nothing_outside_it_is_read(
    checked, repo, tmp_path, monkeypatch
):
    outside, ran = tmp_path / "outside", tmp_path / "ran"
    monkeypatch.setenv("PATH", program(repo.path / "node_modules/.bin", "tsc", f"touch {ran}"))
    outside.mkdir()
    (outside / "far.ts").write_text("export function f(a: 1, b: 2) {}\n")
    (outside / "far.py").write_text("def f(private_word): pass\n")
    (repo.path / "link.py").symlink_to(outside / "far.py")
    paths = f"[tool.ty.environment]\nextra-paths = ['{outside}']\n"
    inline = "".join(f"# {line}\n" for line in ["/// script", *paths.splitlines(), "///"])
    ours = {
        "pyproject.toml": paths,
        "a.py": f"{inline}import far, link\nfar.f(), link.f()\n",
        "a.ts": f"import {{ f }} from '{outside}/far'\nf()\nmissing()\n",
    }
    result = await checked({}, ours)
    assert found(result) + found(result, "warnings") == [("a.ts", 3, "stale-reference")]
    assert not ran.exists()


async def test_bundles_and_deep_nesting_are_named_or_read(checked):
    bundle = "".join(f"function f{n}(x){{return x+{n}}};" for n in range(3000))
    nested = "".join(f"module M{n}\n" for n in range(3000)) + "end\n" * 3000
    result = await checked({}, {"index-4f2a.js": bundle, "a.rb": nested})
    assert result["not_checked"] == [
        "Minified or built: `index-4f2a.js`.",
        "Nested too deeply to read its definitions: `a.rb`.",
    ]


def test_the_command_and_its_exit_codes(repo, tmp_path):
    def run(*words):
        done = subprocess.run(
            [PREMERGE, "check", *words], cwd=repo.path, capture_output=True, text=True
        )
        return done.returncode, done.stdout

    repo.write({"a.py": "print(1)\n"})
    assert run()[0] == 0
    repo.commit()
    repo.write({"a.py": "print(b)\n"})
    code, text = run()
    assert (code, text.split("\n")[:3]) == (
        1,
        ["Blocked: 1 stale reference.", "", "a.py:1: error: Name `b` used when not defined"],
    )
    (log,) = json.loads(run("--format", "sarif")[1])["runs"]
    assert [(one["ruleId"], one["level"]) for one in log["results"]] == [
        ("stale-reference", "error")
    ]
    assert all(
        rule["fullDescription"]["text"] and rule["help"]["text"]
        for rule in log["tool"]["driver"]["rules"]
    )
    assert run("no-such-branch")[0] == 2
    repo.git("diff", f"--output={tmp_path / 'a.diff'}")
    assert run(str(tmp_path / "a.diff"))[0] == 3


async def test_a_branch_means_all_its_commits_and_uncommitted_mends_are_said(repo, ctx):
    repo.commit({"a.txt": ""})
    repo.branch("work")
    repo.commit({"a.py": "from b import c\n", "b.py": ""})
    repo.commit({"a.txt": "later\n"})
    repo.write({"b.py": "c = 1\n"})
    assert found(await check_merge(ctx, "work")) == [("a.py", 1, "stale-reference")]
    assert (await check_merge(ctx))["headline"].endswith("This counts 1 file not committed yet.")


async def test_a_merge_under_way_blocks_with_or_without_markers(repo, ctx):
    repo.commit({"a.txt": "a\n", "b.txt": "a\n"})
    repo.git("branch", "work")
    repo.commit({"a.txt": "b\n", "b.txt": None})
    repo.git("switch", "-q", "work")
    repo.commit({"a.txt": "c\n", "b.txt": "c\n"})
    repo.git("merge", "main", check=False)
    result = await check_merge(ctx)
    assert found(result) == [("b.txt", 1, "merge-conflict"), ("a.txt", 1, "conflict-marker")]
