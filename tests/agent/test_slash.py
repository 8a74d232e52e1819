import re

import pytest

from app.agent.events import Activity, Subject, Suggestion

pytestmark = pytest.mark.anyio


@pytest.fixture
def branched(repo):
    repo.commit({"cart.py": "def total():\n    return 1\n"})
    repo.branch("feature")
    repo.commit({"cart.py": "def total(tax):\n    return tax\n"}, "Add tax")


@pytest.mark.parametrize(
    ("command", "shows"),
    [
        ("/compare", "Add tax"),
        ("/compare main feature", "cart.py"),
        ("/Compare main...feature", "cart.py"),
        ("/check", "ty"),
        ("/changes", "total"),
        ("/changes main...feature symbols", "total"),
        ("/diff", "+def total(tax):"),
        ("/diff since:2 weeks ago", "+def total(tax):"),
        ("/conflicts", "main"),
        ("/review", "model"),
        ("/help", "/issue [OWNER/REPO#]N"),
    ],
)
async def test_commands_need_no_model_and_print_markdown(branched, turn, command, shows):
    text = (await turn(command)).text
    assert shows in text
    assert '{"' not in text


@pytest.mark.parametrize(
    "name", ["acme/widgets#42", "acme/widgets 42", "{origin}/acme/widgets/issues/42#top"]
)
async def test_issue(github, turn, name):
    github.add_issue(github.add_repo("acme/widgets"), 42, "A [crash]", "```\nopen", ["Me too"])
    text = (await turn(f"/issue {name.format(origin=github.origin)}")).text
    assert r"[A \[crash\]]" in text
    assert "> ```\n> open\n\n### 1 comment" in text


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("/comapre", "Did you mean '/compare'"),
        ("/issue", "Usage: /issue [OWNER/REPO#]N"),
        ("/issue https://other.example/acme/widgets/issues/1", "Usage: /issue"),
        ("/compare a b c", "Usage: /compare"),
        ("/compare mian", "Did you mean 'main'"),
        ("/compare zzz", "`git branch -a` lists"),
        ("/diff crat.py", "Did you mean 'cart.py'"),
        ("/diff mian...feature cart.py", "Did you mean 'main'"),
        ("/diff main...feature zzz", "No file in main...feature matches 'zzz'"),
        ("/diff page 2", "this has 1 page"),
    ],
)
async def test_mistakes_are_named(branched, turn, command, message):
    assert message in (await turn(command)).failure


@pytest.mark.parametrize("text", ["compare my branch", "/usr/bin/env is missing", "/tmp is full"])
async def test_free_text_without_a_model_says_how_to_set_one(turn, text):
    answer = (await turn(text)).text
    assert "PREMERGE_MODEL_URL" in answer
    assert "/compare" in answer


@pytest.fixture
def wide(repo):
    repo.commit({"same.txt": "same\n", "package-lock.json": "{}\n"})
    repo.branch("feature")
    files = {f"lib/m{n:03}.py": f"value = {n}\n" * 20 for n in range(320)}
    repo.commit({**files, "my docs/read me.md": "hello\n", "package-lock.json": "[]\n"})
    return [*files, "my docs/read me.md", "package-lock.json"]


async def test_diff_names_every_file_page_by_page(wide, turn):
    first = (await turn("/diff")).text
    assert "322 files" in first and "`/diff page 2`" in first
    named = re.findall(r"(?m)^\| `(.*)` \|", first + (await turn("/diff page 2")).text)
    assert named == wide


@pytest.mark.parametrize(
    "text",
    [
        "my docs/read me.md",
        '"my docs/"',
        ".\\my docs\\read me.md",
        "*.md",
        "main...feature my docs/read me.md",
        "since:2 weeks ago my docs",
    ],
)
async def test_diff_shows_a_file_or_a_folder(wide, turn, text):
    shown = (await turn(f"/diff {text}")).text
    assert "+hello" in shown and "value" not in shown


async def test_diff_shows_a_large_folder_whole_and_a_skipped_file(wide, turn):
    pages = [(await turn("/diff lib")).text]
    while following := re.search(r"Next: `(.*)`", pages[-1]):
        pages.append((await turn(following[1])).text)
    assert len(pages) > 1
    assert sum(page.count("\n+value = ") for page in pages) == 320 * 20
    assert "+[]" in (await turn("/diff package-lock.json")).text
    assert "same.txt has no changes" in (await turn("/diff same.txt")).failure


async def test_diff_says_why_it_counts_more_than_compare(repo, branched, turn):
    assert "uncommitted" not in (await turn("/diff")).text
    repo.write({"new.py": "x = 1\n", ".env": "PASSWORD=hunter2\n"})
    shown = (await turn("/diff")).text
    assert "uncommitted changes in 2 files, which `/compare` does not count" in shown
    assert "hunter2" not in shown


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("the auth code", 'focus="the auth code"'),
        ("main things only", 'focus="main things only"'),
        ("cart.py error handling", 'focus="cart.py error handling"'),
        ("main...feature the tax", 'source="main...feature" focus="the tax"'),
        ("since:2 weeks ago", 'source="since:2 weeks ago"'),
    ],
)
async def test_words_after_review_are_a_focus(branched, turn, text, arguments):
    assert (await turn(f"/review {text}")).of(Activity)[0].line == f"`review_changes {arguments}`"


async def test_an_answer_says_which_change_it_is_about(branched, turn):
    assert (await turn("/compare")).of(Subject) == [Subject("main...feature")]
    assert (await turn("/diff HEAD cart.py")).of(Subject) == [Subject("HEAD")]


@pytest.mark.parametrize(
    ("before", "line", "new", "after"),
    [
        (b"a\nx\nb\nx\nc\n", 4, ["y", "z"], b"a\nx\nb\ny\nz\nc\n"),
        (b"a\r\nx\r\nx\r\n", 2, ["y"], b"a\r\ny\r\nx\r\n"),
        (b"max\nx\n", 2, [], b"max\n"),
        (b"moved\na\nx", 2, ["y"], b"moved\na\ny"),
    ],
)
async def test_a_suggestion_is_applied_and_undone_with_no_model(
    repo, turn, before, line, new, after
):
    repo.commit({"keep.txt": "\n"})
    (file := repo.path / "a.txt").write_bytes(before)
    asked = (await turn(suggestion=Suggestion("a.txt", line, ["x"], new))).confirmation
    assert file.read_bytes() == before
    assert (await turn(ticket=asked.ticket)).outcome.state == "applied"
    assert file.read_bytes() == after
    await turn(ticket=(await turn("/undo")).confirmation.ticket)
    assert file.read_bytes() == before


async def test_a_suggestion_for_code_that_is_gone_is_refused(repo, turn):
    repo.commit({"a.txt": "x\nb\nx\n"})
    failure = (await turn(suggestion=Suggestion("a.txt", 2, ["x"], ["y"]))).failure
    assert "no longer has the reviewed code at line 2" in failure
