import pytest

from skills.errors import NotAllowed, SkillError
from tests.git.states import collect_garbage, hook, whole_state

pytestmark = pytest.mark.anyio


async def test_fetch_then_pull(repo, call, preview, colleague):
    theirs = colleague({"b.txt": "1"})
    assert "not fetched yet" in (await preview("git_pull")).message
    assert "origin.git" in (await preview("git_fetch")).message
    assert repo.git("rev-parse", "origin/main") != theirs
    assert "origin/main" in (await call("git_fetch"))["output"]
    assert (await call("git_status"))["behind_by"] == 1
    assert "Their change" in (await preview("git_pull")).message
    assert (await call("git_pull"))["changed"] == ["b.txt"]
    assert repo.git("rev-parse", "HEAD") == theirs
    assert "up to date" in (await call("git_pull"))["output"]


@pytest.mark.parametrize("name", ["git_fetch", "git_pull", "git_push"])
async def test_only_remotes_and_branches_by_name(call, origin, name):
    for remote in (origin.path.as_uri(), str(origin.path), "."):
        with pytest.raises(SkillError, match="Its remotes: origin"):
            await call(name, remote=remote)
    for branch in ("+main", ":main", "main:other", "*"):
        with pytest.raises(SkillError, match="not a valid branch"):
            await call(name, branch=branch)
    with pytest.raises(SkillError, match="Did you mean 'main'"):
        await call(name, branch="mian")


@pytest.mark.parametrize(("rebase", "commits"), [(None, "4"), ("true", "3")])
async def test_pull_merges_or_rebases_as_configured(repo, call, colleague, rebase, commits):
    colleague({"b.txt": "1"})
    repo.commit({"c.txt": "1"})
    if rebase:
        repo.git("config", "pull.rebase", rebase)
    repo.git("config", "pull.ff", "only")
    with pytest.raises(SkillError, match="fast-forward"):
        await call("git_pull")
    repo.git("config", "--unset", "pull.ff")
    await call("git_pull")
    assert repo.git("rev-list", "--count", "HEAD") == commits


@pytest.mark.parametrize(("rebase", "verb"), [("false", "merge"), ("true", "rebase")])
async def test_a_conflict_names_the_files_and_the_way_out(repo, call, colleague, rebase, verb):
    colleague({"a.txt": "theirs\n"})
    repo.commit({"a.txt": "ours\n"})
    repo.git("config", "pull.rebase", rebase)
    with pytest.raises(SkillError, match=rf"conflicts in: a\.txt. A {verb} .*git_merge"):
        await call("git_pull")
    with pytest.raises(SkillError, match="Cannot pull yet"):
        await call("git_pull")


@pytest.mark.parametrize("method", ["fast-forward", "merge", "rebase"])
async def test_an_overwritten_ignored_file_comes_back(repo, call, colleague, method):
    colleague({"local.env": "template", "folder.env": "a file", "file.env/inner": "x"})
    if method != "fast-forward":
        repo.commit({"c.txt": "1"})
    if method == "rebase":
        repo.git("config", "pull.rebase", "true")
    else:
        repo.write({"a.txt": "an edit of my own"})
    repo.write({"local.env": "secret", "folder.env/key": "secret", "file.env": "secret"})
    repo.git("fetch", "-q")
    before = whole_state(repo)
    result = await call("git_pull")
    assert result["overwritten"] == ["file.env", "folder.env", "local.env"]
    assert (repo.path / "local.env").read_text() == "template"
    collect_garbage(repo)
    await call("git_undo", undo_id=result["undo_id"])
    assert whole_state(repo) == before


async def test_a_refused_pull_leaves_no_snapshot(repo, call, colleague, home):
    colleague({"b.txt": "theirs"})
    repo.write({"b.txt": "untracked"})
    with pytest.raises(SkillError, match=r"b\.txt"):
        await call("git_pull")
    assert (repo.path / "b.txt").read_text() == "untracked" and not list(home.glob("undo/*/*"))


async def test_pull_before_the_first_commit(repo, call, origin):
    repo.git("init", "-q", "-b", "main", "new")
    repo.git("-C", "new", "remote", "add", "origin", origin.path)
    await call("git_pull", repo_path="new")
    assert (repo.path / "new/a.txt").read_text() == "one\n"


async def test_push_a_new_branch(repo, call, preview, origin):
    repo.branch("feature")
    commit = repo.commit({"f": "1"}, "Feature")
    shown = (await preview("git_push")).message
    assert "new branch" in shown and "1 commit" in shown and "Feature" in shown
    await call("git_push")
    assert origin.git("rev-parse", "feature") == commit
    assert repo.git("rev-parse", "--abbrev-ref", "@{upstream}") == "origin/feature"


async def test_force_overwrites_only_ones_own_commits(repo, call, preview, origin):
    repo.git("commit", "-q", "--amend", "-m", "Reworded")
    with pytest.raises(SkillError, match="force=true"):
        await call("git_push")
    assert "loses 1 commit" in (await preview("git_push", force=True)).message
    await call("git_push", force=True)
    assert origin.git("rev-parse", "main") == repo.git("rev-parse", "HEAD")


async def test_force_spares_a_colleagues_commit_even_after_a_fetch(repo, call, origin, colleague):
    theirs = colleague({"b.txt": "1"})
    repo.commit({"c.txt": "1"})
    with pytest.raises(NotAllowed, match="not fetched yet"):
        await call("git_push", force=True)
    await call("git_fetch")
    with pytest.raises(NotAllowed, match="Their change"):
        await call("git_push", force=True)
    assert origin.git("rev-parse", "main") == theirs


async def test_push_failures_name_their_cause(repo, call, origin):
    repo.commit({"c.txt": "1"})
    hook(repo, "pre-push", "echo tests fail; exit 1")
    with pytest.raises(SkillError, match=r"(?s)pre-push hook refused.*tests fail"):
        await call("git_push")
    repo.git("switch", "-q", "--detach")
    for name in ("git_push", "git_pull"):
        with pytest.raises(SkillError, match="detached"):
            await call(name)


async def test_credential_helpers_are_used_and_prompts_are_not(repo, github, call, monkeypatch):
    repo.commit({"a": "1"})
    github.add_repo("acme/private", repo, readers={"ann"})
    github.logins["anns-token"] = "ann"
    repo.git("remote", "add", "origin", f"{github.origin}/acme/private.git")
    hook(repo, "ask", "touch asked; echo wrong")
    monkeypatch.setenv("GIT_ASKPASS", str(repo.path / ".git/hooks/ask"))
    with pytest.raises(SkillError, match="never prompts"):
        await call("git_fetch")
    assert not (repo.path / "asked").exists()
    repo.git(
        "config", "credential.helper", "!f() { echo username=x; echo password=anns-token; }; f"
    )
    assert "origin/main" in (await call("git_fetch"))["output"]


@pytest.mark.parametrize(
    "settings",
    [
        {"branch.main.remote": "private"},
        {"remote.pushDefault": "private"},
        {"remote.pushDefault": "origin", "branch.main.pushRemote": "private"},
        {"branch.main.pushRemote": "../private.git"},
    ],
)
async def test_a_push_goes_where_git_is_set_to_send_it(repo, call, preview, origin, settings):
    private = origin.clone(origin.path.with_name("private.git"), "--bare")
    repo.git("remote", "add", "private", private.path)
    for name, value in settings.items():
        repo.git("config", name, value)
    commit = repo.commit({"fix": "1"})
    assert "private.git" in (await preview("git_push")).message
    await call("git_push")
    assert private.git("rev-parse", "main") == commit != origin.git("rev-parse", "main")


async def test_a_pull_follows_the_upstream(repo, call, origin, colleague):
    theirs = colleague({"b.txt": "1"})
    repo.git("remote", "rename", "origin", "private")
    repo.git("remote", "add", "origin", "../nowhere")
    repo.git("branch", "-m", "mine")
    assert (await call("git_fetch"))["remote"] == "private"
    assert (await call("git_pull"))["head"] == theirs


async def test_a_failed_pull_keeps_edits_that_git_does_not_watch(repo, call, colleague):
    colleague({"a.txt": "theirs\n"})
    repo.commit({"c.txt": "1"})
    repo.git("update-index", "--assume-unchanged", "a.txt")
    repo.write({"a.txt": "my settings\n"})
    with pytest.raises(SkillError) as failed:
        await call("git_pull")
    if "undo_id" in str(failed.value):  # some versions of git erase them
        await call("git_undo")
    assert (repo.path / "a.txt").read_text() == "my settings\n"


async def test_a_rebase_after_a_forced_push_names_what_it_drops(repo, call, origin):
    repo.git("config", "pull.rebase", "true")
    commit = repo.commit({"c.txt": "1"}, "Pushed, then lost")
    repo.git("push", "-q")
    origin.git("update-ref", "refs/heads/main", "main~1")
    assert "Pushed, then lost" in (await call("git_pull"))["commits_dropped"][0]
    collect_garbage(repo)
    assert (await call("git_undo"))["head"] == commit and (repo.path / "c.txt").exists()


async def test_a_narrow_clone_is_widened(repo, call, origin):
    repo.commit({"c.txt": "1"})
    repo.git("push", "-q", "origin", "main", "main:other")
    repo.git("clone", "-q", "--depth=1", origin.path.as_uri(), "narrow")
    await call("git_fetch", branch="other", deepen=True, repo_path="narrow")
    assert (await call("git_log", branch="origin/other", repo_path="narrow"))["total"] == 2
    assert (await call("git_switch", branch="other", repo_path="narrow"))["branch"] == "other"
