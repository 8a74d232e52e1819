import shutil
import subprocess

import pytest

from skills.errors import NotAllowed, SkillError
from skills.tools.compare import check_conflicts
from tests.git.states import start_conflict, whole_state
from tests.support.repos import GitRepo

pytestmark = pytest.mark.anyio

KEPT = "".join(f"kept {number}\n" for number in range(6))


def text(one, two, three="3"):
    return f"top\n{one}\n{KEPT}{two}\n{KEPT}{three}\n"


@pytest.fixture(params=["merge", "rebase"])
def clash(request, repo, call):
    """`await clash(base, mine, theirs)`, each with files by path, gives what is shown."""

    async def start(base, mine, theirs):
        repo.commit(base, "Base")
        repo.commit(theirs, "Their change")
        repo.branch("topic", "HEAD~1")
        repo.commit(mine, "My change")
        stopped = await call("git_merge", branch="main", rebase=request.param == "rebase")
        assert stopped["conflicts"] and stopped["in_progress"] == request.param
        return await call("check_conflicts")

    return start


@pytest.mark.parametrize("style", ["merge", "zdiff3"])
async def test_blocks_are_shown_and_settled_one_at_a_time(repo, call, preview, clash, style):
    repo.git("config", "merge.conflictStyle", style)
    shown = await clash({"f": text(1, 2)}, {"f": text("m1", "m2")}, {"f": text("t1", "t2", "t3")})
    (file,) = shown["conflicts"]
    assert (shown["mine"][:5], shown["theirs"]) == ("topic", "main")
    assert (file["mine_commits"], file["theirs_commits"]) == (["My change"], ["Their change"])
    first, second = file["blocks"]
    assert (first["number"], first["line"], first["before"]) == (1, 2, "top\n")
    assert [second[key] for key in ("ancestor", "mine", "theirs")] == ["2\n", "m2\n", "t2\n"]
    assert "m1\n||||||| ancestor\n1\n=======\nt1" in check_conflicts.render(shown)
    choice = {"path": "f", "blocks": [{"number": 1, "take": "mine"}]}
    assert "Left out of theirs:\n\n```\nt1" in (await preview("resolve_conflict", **choice)).message
    part = await call("resolve_conflict", **choice)
    assert (part["staged"], part["blocks_left"]) == (False, [2])
    assert part["left_out"] == {"mine": [], "theirs": ["t1"]} and "-t1" in part["diff"]
    with pytest.raises(SkillError, match="Block 1 is not open"):
        await call("resolve_conflict", **choice)
    with pytest.raises(SkillError, match="Still in conflict: f"):
        await call("git_merge", action="continue")
    rest = await call("resolve_conflict", path="f", blocks=[{"number": 2, "text": "t2\nnew"}])
    assert rest["staged"] and rest["left_out"] == {"mine": ["m2"], "theirs": []}
    assert not (await call("check_conflicts"))["has_conflicts"]
    assert "in_progress" not in await call("git_merge", action="continue")
    assert repo.git("show", "topic:f") + "\n" == text("m1", "t2\nnew", "t3")


@pytest.mark.parametrize("clash", ["rebase"], indirect=True)
@pytest.mark.parametrize(
    ("base", "mine", "theirs", "choice", "wanted"),
    [
        (text(1, 2), text("m", 2), text("t", 2, "t3"), "mine", text("m", 2, "t3")),
        (b"a\r\n1\r\n", b"a\r\nm\r\n", b"a\r\nt\r\n", {"text": "x\ny"}, b"a\r\nx\r\ny\r\n"),
        (b"a\n1", b"a\nm", b"a\nt\n", "mine", b"a\nm"),
        (b"a\n1", b"a\nm\n", b"a\nt", "both", b"a\nm\nt"),
        (b"\xe9\n1\n", b"\xe9\nm\xe8\n", b"\xe9\nt\x0c\n", "both", b"\xe9\nm\xe8\nt\x0c\n"),
        ("a\n1\n", "a\nHeading\n=======\n", "a\nt\n", "both", "a\nHeading\n=======\nt\n"),
        ("a\n1\nz\n", "a\nm\nz\n", "a\nt\nz\n", {"text": ""}, "a\nz\n"),
        (b"\0 1", b"\0 m", b"\0 t", "theirs", b"\0 t"),
        ("1\n", None, "t\n", "theirs", "t\n"),
        ("1\n", None, "t\n", "mine", None),
        ("1\n", "m\n", None, "delete", None),
    ],
)
async def test_a_choice_is_applied_exactly(repo, call, clash, base, mine, theirs, choice, wanted):
    shown = await clash({"f": base}, {"f": mine}, {"f": theirs})
    if mine == b"a\nm":
        assert shown["conflicts"][0]["blocks"][0]["mine"] == "m"
    how = {"take": choice} if isinstance(choice, str) else {"blocks": [{"number": 1, **choice}]}
    assert (await call("resolve_conflict", path="f", **how))["conflicts"] == []
    await call("git_merge", action="continue")
    file = repo.path / "f"
    wanted = wanted.encode() if isinstance(wanted, str) else wanted
    assert (file.read_bytes() if file.exists() else None) == wanted
    assert (await call("git_status"))["is_clean"]


async def test_a_file_that_both_sides_renamed(repo, call, clash):
    moves = ({"old": None, name: text(name, 2)} for name in ("mine", "theirs"))
    shown = await clash({"old": text(1, 2)}, *moves)
    assert {file["kind"] for file in shown["conflicts"]} == {"rename"}
    for file in shown["conflicts"]:
        await call("resolve_conflict", path=file["path"], take="mine")
    await call("git_merge", action="continue")
    assert repo.git("ls-files") == "mine" and (repo.path / "mine").read_text() == text("mine", 2)


async def test_a_files_own_markers_are_no_block(repo, call, clash):
    own = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> side"
    shown = await clash(*({"f": text(own, 2, last)} for last in "1mt"))
    assert [block["mine"] for block in shown["conflicts"][0]["blocks"]] == ["m\n"]
    await call("resolve_conflict", path="f", take="theirs")
    await call("git_merge", action="continue")
    assert (repo.path / "f").read_text() == text(own, 2, "t")


async def test_lock_files_and_secrets(repo, call, clash):
    shown = await clash(*({"uv.lock": f"{n}\n", "prod.env": f"KEY=hush{n}\n"} for n in "1mt"))
    assert "`uv lock`" in str(shown) and "hush" not in str(shown)
    masked = shown["conflicts"][0]["blocks"][0]["mine"]
    with pytest.raises(NotAllowed):
        await call("resolve_conflict", path="prod.env", blocks=[{"number": 1, "text": masked}])
    assert "hush" not in str(await call("resolve_conflict", path="prod.env", take="mine"))
    assert (repo.path / "prod.env").read_text() == "KEY=hushm\n"
    assert "hush" not in str(await call("check_conflicts", to_branch="topic"))


async def test_what_an_abort_discards_comes_back(repo, call, clash):
    await clash({"f": "1\n"}, {"f": "m\n"}, {"f": "t\n"})
    await call("resolve_conflict", path="f", blocks=[{"number": 1, "text": "an hour's work"}])
    before = whole_state(repo)
    await call("git_merge", action="abort")
    assert (repo.path / "f").read_text() == "m\n"
    await call("git_undo")
    assert whole_state(repo) == before
    await call("git_merge", action="continue")
    assert repo.git("show", "topic:f") == "an hour's work"


async def test_a_submodule_keeps_its_folder(repo, call):
    inner = GitRepo.init(repo.path / "sub")
    base = inner.commit({"f": "1"})
    repo.commit()
    for name in ("side", "topic"):
        repo.branch(name, "main")
        inner.branch(name, base)
        inner.commit({"f": name})
        repo.commit()
    with pytest.raises(SkillError, match="sub as repo_path"):
        await call("git_commit", message="M", paths=["sub/f"])
    await call("git_merge", branch="side")
    await call("resolve_conflict", path="sub", take="theirs")
    assert repo.git("rev-parse", ":sub") == inner.git("rev-parse", "side")
    assert (inner.path / "f").read_text() == "topic"


async def test_stashed_work_is_mine(repo, call):
    repo.commit({"f": "1\n"})
    repo.commit({"f": "t\n"})
    repo.branch("topic", "HEAD~1")
    repo.write({"f": "m\n"})
    repo.git("config", "merge.autoStash", "true")
    assert (await call("git_merge", branch="main"))["conflicts"] == ["f"]
    await call("resolve_conflict", path="f", take="mine")
    assert (repo.path / "f").read_text() == "m\n"


async def test_markers_are_not_staged_or_committed(repo, call):
    start_conflict(repo)
    for left in (
        (repo.path / "a.txt").read_text(),
        "main\n=======\nside\n",
        "side\n>>>>>>> side\n",
    ):
        repo.write({"a.txt": left})
        with pytest.raises(SkillError, match=r"markers in a\.txt"):
            await call("git_add", all=True)
    repo.git("add", "a.txt")
    for name, how in (("git_commit", {"message": "M"}), ("git_merge", {"action": "continue"})):
        with pytest.raises(SkillError, match=r"markers in a\.txt"):
            await call(name, **how)
    await call("git_merge", action="abort")
    repo.write({"doc": "Heading\n=======\n>>>>>>> quoted\n", "case": "<<<<<<< a\n>>>>>>> b\n"})
    with pytest.raises(SkillError, match=r"markers in case\."):
        await call("git_commit", message="M", paths=["."])
    repo.write({".gitattributes": "case conflict-marker-size=32\n"})
    await call("git_commit", message="M", paths=["."])


@pytest.mark.parametrize("refs", ["files", "reftable"])
async def test_a_cherry_pick_is_seen_and_undone(repo, call, refs):
    if refs == "reftable":
        shutil.rmtree(repo.path / ".git")
        if subprocess.run(["git", "init", "-qb", "main", "--ref-format=reftable"]).returncode:
            pytest.skip("needs git 2.45")
    start_conflict(repo)
    repo.git("merge", "--abort")
    repo.git("cherry-pick", "side", check=False)
    assert (await call("git_status"))["in_progress"] == "cherry-pick"
    await call("git_reset", hard=True)
    await call("git_undo")
    assert (await call("check_conflicts"))["in_progress"] == "cherry-pick"
    await call("resolve_conflict", path="a.txt", take="mine")
    assert "in_progress" not in await call("git_merge", action="continue")


async def test_a_mend_made_meanwhile_is_not_left_behind(repo, call, clash):
    await clash({"f": "1\n", "caller": "1"}, {"f": "m\n"}, {"f": "t\n"})
    await call("resolve_conflict", path="f", take="both")
    await call("write_file", path="caller", content="mended")
    with pytest.raises(SkillError, match="would lack the changes to caller"):
        await call("git_merge", action="continue")
    await call("git_add", path="caller")
    assert "\x1b" not in (await call("git_merge", action="continue"))["output"]
