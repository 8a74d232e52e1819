"""Mirrors that rot on disk, and a git server that misbehaves."""

import os

import pytest

from skills.errors import SkillError
from skills.github import mirror
from tests.support.http import Response

pytestmark = pytest.mark.anyio

READS = [
    ("read_file", {"path": "src/a.py"}),
    ("search_code", {"pattern": "value"}),
    ("git_log", {"path": "src"}),
    ("show_file_diff", {"filename": "src/a.py", "to_branch": "topic"}),
]


@pytest.fixture
def read(repo, github, runtime):
    lines = "".join(f"value_{number} = {number**5}\n" for number in range(20))
    repo.commit({"src/a.py": lines})
    repo.commit({"src/a.py": f"{lines}value = 1\n"})
    repo.branch("topic")
    repo.commit({"src/a.py": f"{lines}value = 2\n"})
    github.add_repo("acme/app", repo, readers={"member"})
    ctx = runtime.remote(github.add_user("member"), "acme/app")
    return lambda name="git_branches", arguments=None: runtime.registry.call(
        ctx, name, arguments or {}
    )


@pytest.mark.parametrize("places", [3, pytest.param(25, marks=pytest.mark.peer)])
@pytest.mark.parametrize("kind", ["pack", pytest.param("idx", marks=pytest.mark.peer)])
async def test_damage_deep_in_a_pack_never_changes_an_answer(read, home, kind, places):
    right, faults = [await read(*asked) for asked in READS], []
    for place in range(places):
        file = max(home.glob(f"mirrors/*/objects/pack/*.{kind}"), key=os.path.getmtime)
        data = bytearray(file.read_bytes())
        header = {"pack": 12, "idx": 1032}[kind]
        start = header + (len(data) - header) * (2 * place + 1) // (2 * places)
        data[start : start + 8] = b"\xff" * 8
        file.chmod(0o600)
        file.write_bytes(data)
        for asked, expected in zip(READS, right, strict=True):
            try:
                got = await read(*asked)
            except SkillError as error:
                got = error
            if got != expected:
                faults.append((start, asked[0], str(got)[:300]))
    assert not faults, "\n".join(map(str, faults))


def cut_off(response):
    def body():
        yield response.body[: len(response.body) // 2]
        raise ConnectionError

    return Response(200, body(), response.headers)


@pytest.mark.peer
@pytest.mark.parametrize("step", [b"command=ls-refs", b"command=fetch"])
async def test_a_git_server_that_misbehaves(read, github, home, monkeypatch, step):
    honest = github.serve_git
    monkeypatch.setattr(mirror, "REQUEST_SECONDS", 1)
    for spoil in [
        cut_off,
        lambda _: Response(0),
        lambda _: Response(429, b"Slow down"),
        lambda good: Response(200, b"<html>", good.headers),
        lambda good: Response(200, good.body[:-60] + bytes(50) + good.body[-10:], good.headers),
        lambda _: github.closing.wait() and Response(0),
    ]:
        github.serve_git = lambda r, spoil=spoil: spoil(honest(r)) if step in r.body else honest(r)
        with pytest.raises(SkillError, match="git") as told:
            await read()
        assert not any(word in str(told.value) for word in (str(home), "ghu_", "permission", "%"))
    github.serve_git = honest
    assert "topic" in str(await read())


async def test_the_owners_stored_credentials_are_never_lent(
    read, github, runtime, tmp_path, monkeypatch
):
    token, site = github.add_user("owner"), github.origin
    config = tmp_path / ".gitconfig"
    config.write_text(
        f'[url "{site.replace("//", f"//x:{token}@")}/"]\ninsteadOf = {site}/\n'
        f'[http "{site}/"]\nextraHeader = Authorization: Bearer {token}\n'
        f'[credential]\nhelper = "!echo username=x; echo password={token} #"\n'
    )
    (tmp_path / ".netrc").write_text(f"machine 127.0.0.1 login x password {token}\n")
    monkeypatch.delenv("GIT_CONFIG_NOSYSTEM")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NETRC", str(tmp_path / ".netrc"))
    for scope in ("SYSTEM", "GLOBAL"):
        monkeypatch.setenv(f"GIT_CONFIG_{scope}", os.fspath(config))
    await read()
    github.serve_git = lambda _: Response(401, b"", {"WWW-Authenticate": "Basic"})
    with pytest.raises(SkillError, match="Contents permission"):
        await read()
    assert {request.login for request in github.requests} == {"member"}
