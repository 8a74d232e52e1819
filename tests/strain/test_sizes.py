"""No result or error is over the size limit, whatever the input, and every page can be reached."""

import itertools
import re
from dataclasses import replace

import pytest

from skills.core.paging import PAGE_BYTES, to_text
from skills.errors import SkillError
from skills.registry import Effect

pytestmark = pytest.mark.anyio

LONG = 'é\x01"' * 8000
DEEP = "/".join(['é"' * 80] * 12)
SOURCE = {"source": "main...topic"}
ISSUE = {"owner": "acme", "repo": "big"}
READS = [
    ("git_status", {}),
    ("git_branches", {}),
    ("git_log", {"max_count": 50}),
    ("git_diff", {"commit": "main"}),
    ("git_worktree_list", {}),
    ("show_merge_diff", {}),
    ("quick_merge_summary", {}),
    ("show_file_diff", {"filename": "line.txt"}),
    ("check_conflicts", {}),
    ("read_file", {"path": "line.txt"}),
    ("read_file", {"path": "."}),
    ("search_code", {"pattern": "needle"}),
    ("load_diff", SOURCE),
    ("list_chunks", SOURCE),
    ("get_chunk", {**SOURCE, "chunk_number": 1, "format": "annotated"}),
    ("find_chunks_for_files", {**SOURCE, "pattern": "*"}),
    ("get_file_diff", {**SOURCE, "file_path": "line.txt"}),
    ("get_file_diff", {**SOURCE, "file_path": f"{DEEP}/a.py"}),
    ("search_diff", {**SOURCE, "pattern": "needle"}),
    ("check_merge", SOURCE),
    ("change_map", SOURCE),
    ("review_changes", SOURCE),
    ("get_github_issue", {**ISSUE, "issue_number": 1}),
    ("get_pull_request", {**ISSUE, "pull_number": 2}),
    ("get_checks", {**ISSUE, "pull_number": 2}),
    ("search_github_issues", {**ISSUE, "query": "needle"}),
]


@pytest.fixture
def awkward(repo, github):
    """Long lines, long names and many files, changed on both sides of a merge."""
    name = "f" * 20_000
    repo.commit({"line.txt": "a\n", f"{DEEP}/a.py": f"def {name}(a): ...\n"})
    repo.commit({"use.py": f"from a import {name}\n{name}(1)\n"})
    repo.branch("topic")
    many = {f"d{number}/needle.py": f"needle = {number}\n" for number in range(300)}
    pins = f"{name}==1\n" + "".join(f"p{number}==1\n" for number in range(300))
    changed = {"line.txt": f"needle{LONG}\n", f"{DEEP}/a.py": "needle = 1\n"}
    repo.commit({**many, **changed, "requirements.txt": pins}, LONG)
    repo.git("commit", "--allow-empty", "-m", "x", "--author", f"{name} <a@example.invalid>")
    repo.git("branch", "/".join(["b" * 200] * 15))
    repo.git("switch", "main")
    repo.commit({"line.txt": f"{LONG}\n", f"{DEEP}/a.py": "other = 1\n"})
    repo.git("switch", "topic")
    repo.git("worktree", "add", "--lock", "--reason", LONG, repo.path.parent / "other")
    repo.write({f"{DEEP}/{number}.txt": "x" for number in range(8)})
    hosted = github.add_repo("acme/big", repo)
    labels = [{"name": f"{number:é<50}"} for number in range(100)]
    for number in (1, *range(3, 8)):
        github.add_issue(hosted, number, f"needle{'😀' * 250}", LONG, [LONG, ""], labels=labels)
    github.add_pull(hosted, 2, "topic", body=LONG, reviews=[{"body": LONG, "path": DEEP}])


def is_last(result):
    if isinstance(result, dict):
        return result["next_page"] is None
    found = re.search(r"\[page (\d+) of (\d+)\]\Z", result)
    return not found or found[1] == found[2]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("limit", [PAGE_BYTES, pytest.param(1500, marks=pytest.mark.peer)])
async def test_every_page_of_every_read_fits(awkward, runtime, ctx, limit):
    reads = {skill.name for skill in runtime.registry if skill.effect is Effect.READ}
    assert reads == {name for name, _ in READS}
    ctx, faults = replace(ctx, page_bytes=limit), []
    for name, arguments in READS:
        for page in itertools.count(1):
            try:
                result = await runtime.registry.call(ctx, name, {**arguments, "page": page})
            except SkillError as error:
                faults.append((name, page, str(error)[:200]))
                break
            if (size := len(to_text(result).encode())) > limit:
                faults.append((name, page, size))
            if is_last(result):
                break
    assert not faults, "\n".join(map(str, faults))


async def test_long_titles_cost_a_search_no_match(repo, github, call):
    hosted, labels = github.add_repo("acme/big"), [{"name": "l" * 50}] * 20
    for number in range(1, 31):
        github.add_issue(hosted, number, f"needle{'😀' * 250}", labels=labels)
    pages = [await call("search_github_issues", query="needle", page=page) for page in (1, 2)]
    assert [issue["number"] for page in pages for issue in page["issues"]] == [*range(1, 31)]


async def test_the_report_of_a_change_fits(awkward, repo, call):
    edit = {"file_path": "line.txt", "original_code": "needle", "edit_snippet": "needle\n" + LONG}
    for name, arguments in [
        ("edit_snippet", edit),
        ("git_add", {"all": True}),
        ("git_commit", {"message": LONG}),
        ("git_reset", {"target": "main"}),
        ("git_undo", {}),
    ]:
        assert len(to_text(await call(name, **arguments)).encode()) <= PAGE_BYTES, name


@pytest.mark.parametrize(
    "text",
    [
        "x" * 20_000,
        "a\0b",
        "\udce9\ud83d",
        pytest.param(f"{DEEP}/", marks=pytest.mark.peer),
        pytest.param("x" * 200_000, marks=pytest.mark.peer),
    ],
    ids=len,
)
async def test_awkward_text_in_any_argument_gets_a_short_clear_answer(
    repo, github, runtime, ctx, text
):
    repo.commit({"a.txt": "a\n"})
    repo.git("remote", "add", "origin", github.add_repo("acme/big", repo).git.path)
    faults = []
    for skill in runtime.registry:
        schema = skill.arguments.schema
        kinds = {name: field["type"] for name, field in schema["properties"].items()}
        needed = {n: "a.txt" if kinds[n] == "string" else 1 for n in schema.get("required", ())}
        odd = {name: text if kind == "string" else 10**30 for name, kind in kinds.items()}
        for name, value in [*odd.items(), (text, 1)]:
            try:
                said = to_text(await runtime.registry.call(ctx, skill.name, needed | {name: value}))
            except SkillError as error:
                said = to_text(str(error))
            if "unexpectedly" in said or len(said.encode()) > PAGE_BYTES:
                faults.append((skill.name, name[:20], said[:100]))
    assert not faults, "\n".join(map(str, faults))
