"""No skill shows a secret, and no mask is written in its place."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills.core.paging import to_text
from skills.core.secrets import find_secrets, mask, secret_file
from skills.errors import NotAllowed, SkillError
from tests.merge.support import MARK
from tests.support.repos import GitRepo

pytestmark = pytest.mark.anyio

TOKEN = "ghp_" + "Leak1" * 8
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
BODY = [f"Leak{number:02}" + "Qz" * 29 for number in range(8)]
KEY = "\n".join([BEGIN, *BODY, END]) + "\n"
APP = f'import os\nTOKEN = "{TOKEN}"\nKEY = """\n{KEY}"""\nDEBUG = False\n'
FILES = {"app.py": APP, "deploy/.env": "# Leak\nexport PASSWORD=Leak2\n", "id_rsa": "Leak3\n"}


@pytest.mark.parametrize(
    ("secret", "kind"),
    [
        (TOKEN, "github-token"),
        ("AKIA" + "Q2" * 8, "aws-key"),
        ("sk-ant-" + "api03-" + "a1" * 20, "anthropic-key"),
        ("sk-proj-" + "a1" * 20, "openai-key"),
        ("sk_live_" + "a1" * 12, "stripe-key"),
        ("xoxb-" + "1234567890-" + "a1" * 12, "slack-token"),
        ("AIza" + "a1b2c" * 7, "google-key"),
    ],
)
def test_a_token_is_found_where_it_stands(secret, kind):
    text = f"é = 1\nkey = '{secret}'\nother = '{secret}'  # gitleaks:allow\n"
    assert find_secrets(text) == [(kind, 2, 8, False), (kind, 3, 10, True)]
    assert mask(text) == text.replace(secret, f"[masked:{kind}]")


@pytest.mark.parametrize(
    "text",
    [
        KEY,
        KEY.replace("\n", "\r\n"),
        KEY.replace("\n", " "),
        KEY.removesuffix(f"{END}\n"),
        KEY.replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,AB\n\n", 1),
        json.dumps({"private_key": KEY}),
        "".join(f'    "{line}\\n" +\n' for line in KEY.splitlines()),
        "".join(f"{number:>4} +{line}\n" for number, line in enumerate(KEY.splitlines())),
    ],
)
def test_a_private_key_is_one_secret_however_it_is_written(text):
    assert "Leak" not in mask(text) and mask(text).count("\n") == text.count("\n")
    assert [secret.kind for secret in find_secrets(text)] == ["private-key"]


@pytest.mark.parametrize(
    "text",
    [
        "task-" + "a" * 40,
        "highp_" + "vector" * 5,
        "commit " + "0123456789" * 4,
        f'if line == "{BEGIN}":\n    return\n',
        "postgres://user:password@localhost/db",
        "https://user:${DEPLOY_TOKEN_2}@example.com",
    ],
)
def test_ordinary_code_is_left_alone(text):
    assert mask(text) == text


def test_files_are_known_by_name():
    secret = [".env", "a/.env.production", "prod.env", ".npmrc", "id_ed25519", "tls/server.KEY"]
    plain = [".env.example", "env.py", ".env.d.ts", "id_ed25519.pub", "keys.py", ".env/site.py"]
    assert all(map(secret_file, secret)) and not any(map(secret_file, plain))


@given(st.lists(st.sampled_from([TOKEN, BEGIN, END, BODY[0], "Ab==", "\n", " ", "é", "\udce9"])))
def test_masking_keeps_the_lines_and_never_grows_a_page(pieces):
    masked = mask(text := "".join(pieces))
    assert len(masked) <= len(text) and masked.count("\n") == text.count("\n")


@pytest.fixture
def leaky(repo):
    repo.commit({"README.md": "Hello\n"})
    repo.git("switch", "-qc", "topic")
    repo.commit(FILES)
    repo.write({"saved.diff": repo.git("diff", "main") + "\n"})
    repo.write({"app.py": APP.replace("False", "True"), "deploy/.env": "PASSWORD=Leak4\n"})
    return repo


@pytest.mark.parametrize(
    ("skill", "arguments"),
    [
        ("read_file", {"path": "deploy/.env"}),
        ("read_file", {"path": "id_rsa", "ref": "topic"}),
        ("read_file", {"path": "app.py", "start_line": 7, "end_line": 8}),
        ("search_code", {"pattern": "Leak", "path": "app.py"}),
        ("search_code", {"pattern": "Leak", "ref": "topic"}),
        ("read_file", {"path": "saved.diff"}),
        ("search_code", {"pattern": "Leak", "path": "saved.diff"}),
        ("get_file_diff", {"file_path": "saved.diff"}),
        ("git_diff", {}),
        ("show_file_diff", {"filename": "deploy/.env"}),
        ("get_chunk", {"chunk_number": 1, "source": "main...topic", "format": "annotated"}),
        ("get_chunk", {"chunk_number": 1, "source": "saved.diff"}),
        ("get_file_diff", {"file_path": "id_rsa", "source": "saved.diff"}),
        ("search_diff", {"pattern": "=", "source": "main...topic"}),
        ("replace_text", {"path": "app.py", "old_text": "DEBUG", "new_text": "TRACE"}),
        ("write_file", {"path": "deploy/.env", "content": "OTHER=1\n"}),
    ],
)
async def test_no_result_shows_a_secret_and_each_says_so(call, leaky, skill, arguments):
    shown = to_text(await call(skill, **arguments))
    assert "Leak" not in shown and "Secrets are masked (" in shown


async def test_no_chunk_begins_with_the_middle_of_a_key(call, leaky):
    loaded = await call("load_diff", source="main...topic", max_chunk_lines=9)
    for number in range(1, loaded["chunks"] + 1):
        assert "Leak" not in await call("get_chunk", chunk_number=number, source=loaded["source"])


async def test_a_changed_value_still_shows_as_a_change(call, repo):
    repo.commit({".env": "A=Leak1\n"})
    repo.write({".env": "A=Leak2\n"})
    chunk = await call("get_chunk", chunk_number=1)
    assert "-A=[masked:old-env-file]\n+A=[masked:env-file]\n" in chunk


async def test_a_preview_and_an_error_are_masked(runtime, ctx, call, leaky):
    edit = {"path": "app.py", "old_text": "import os", "new_text": "import sys"}
    preview = await runtime.registry.get("replace_text").bind(edit).preview(ctx)
    with pytest.raises(SkillError, match="masked:github-token") as offer:
        await call("edit_snippet", file_path="app.py", edit_snippet=f"import os\nrun()\n{MARK}")
    assert "Leak" not in preview.message + str(offer.value)


async def test_a_mask_is_never_written_back(call, leaky):
    before, line = (leaky.path / "app.py").read_text(), 'TOKEN = "[masked:github-token]"'
    for skill, arguments in (
        ("write_file", {"path": "app.py", "content": mask(before)}),
        ("replace_text", {"path": "app.py", "old_text": "import os", "new_text": line}),
        ("edit_snippet", {"file_path": "app.py", "edit_snippet": f"import re\n{line}\n{MARK}"}),
    ):
        with pytest.raises(NotAllowed, match="stands for a secret"):
            await call(skill, **arguments)
    assert (leaky.path / "app.py").read_text() == before


async def test_the_caller_s_own_code_comes_back_whole(call):
    result = await call("edit_snippet", original_code=APP, edit_snippet=f"{MARK}\nDEBUG = 1\n")
    assert result["merged_code"] == APP.replace("False", "1")


async def test_a_key_file_cannot_be_renamed_out_of_its_mask(call, leaky):
    with pytest.raises(NotAllowed, match="no longer be masked"):
        await call("move_file", path="id_rsa", to="notes.txt")


@pytest.fixture
def ignoring(repo):
    repo.commit({".gitignore": "private/\n"})
    return repo


async def test_a_stash_does_not_show_ignored_files(call, ignoring):
    ignoring.write({"private/notes.txt": "Leak\n", "new.txt": "plain\n"})
    ignoring.git("stash", "--all")
    chunk = await call("get_chunk", chunk_number=1, source="stash^3")
    between = await call("git_diff", commit="stash^3")
    assert "+plain" in chunk and "Leak" not in chunk + between and "private/notes.txt" in between
    with pytest.raises(NotAllowed, match="ignored"):
        await call("read_file", path="private/notes.txt", ref="stash^3")


async def test_an_ignore_rule_hides_nothing_that_a_branch_has(call, ignoring):
    ignoring.git("switch", "-qc", "topic")
    ignoring.write({"private/run.sh": "payload\n"})
    ignoring.git("add", "-f", "private")
    ignoring.git("commit", "-qm", "Add")
    ignoring.git("switch", "-q", "main")
    assert "+payload" in await call("get_chunk", chunk_number=1, source="main...topic")


@pytest.mark.parametrize(
    ("skill", "arguments"),
    [
        ("read_file", {"path": "private/clone/notes.txt"}),
        ("read_file", {"path": "private/clone"}),
        ("search_code", {"pattern": "Leak", "repo_path": "private/clone"}),
        ("get_chunk", {"chunk_number": 1, "repo_path": "private/clone"}),
        ("delete_file", {"path": "private/clone/notes.txt"}),
    ],
)
async def test_a_clone_in_an_ignored_folder_is_ignored(call, ignoring, skill, arguments):
    GitRepo.init(ignoring.path / "private/clone").commit({"notes.txt": "Leak\n"})
    with pytest.raises(NotAllowed, match="--root"):
        await call(skill, **arguments)


async def test_a_worktree_in_an_ignored_folder_is_the_same_repository(call, ignoring):
    ignoring.git("worktree", "add", "-q", "private/tree")
    assert "private/" in await call("read_file", path=".gitignore", repo_path="private/tree")
