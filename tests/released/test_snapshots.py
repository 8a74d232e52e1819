import hashlib
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.anyio
STORED = Path(__file__).with_name("e48c8ba") / "snapshot"


@pytest.mark.parametrize("undo_id", [None, "20270102-182005-541634"])
async def test_a_snapshot_of_format_1_is_restored(repo, home, call, monkeypatch, undo_id):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "@1000000000 +0000")
    repo.commit({"a.txt": "1\n"})
    key = hashlib.sha256(ascii((str(repo.path / ".git"),)).encode()).hexdigest()[:16]
    folder = home / "undo" / key / "20270102-182005-541634"
    manifest = shutil.copytree(STORED, folder) / "manifest.json"
    manifest.write_text(manifest.read_text().replace("WORK_TREE", repo.path.as_posix()))
    await call("git_undo", undo_id=undo_id)
    assert repo.git("log", "--format=%s") == "Second\nChange"
    assert repo.git("status", "--short") == " M a.txt\nA  b.txt"
    assert (repo.path / "a.txt").read_text() == "unsaved\n"
