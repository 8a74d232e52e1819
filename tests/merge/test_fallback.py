"""A model is asked about what alignment refuses, and is not trusted."""

from dataclasses import replace

import pytest

from skills.merge import MergeRefused
from tests.merge.support import MARK, block, offered
from tests.support.http import Response
from tests.support.model_server import ModelServer

pytestmark = pytest.mark.anyio

TOP = "import os\n\n\n"
SYNC = block("""
    def sync(path):
        data = read(path)
        log("step")

        upload(data)
        log("step")
        return data
""")
BOTTOM = "\n\ndef other():\n    return 1\n"
CODE = TOP + SYNC + BOTTOM
EDIT = f'import os\nimport sys\n{MARK}\n    log("step")\n    flush()\n{MARK}\n'
ANSWER = SYNC.replace("    return", "    flush()\n    return")
MERGED = "import os\nimport sys\n\n\n" + ANSWER + BOTTOM


def tagged(code):
    return f"<code>\n{code}</code>"


async def test_an_edit_that_aligns_never_reaches_the_model(model, call):
    await call("edit_snippet", original_code=CODE, edit_snippet=f"import os\nimport sys\n{MARK}")
    assert model.requests == []


@pytest.mark.parametrize(
    "answer",
    [
        tagged(ANSWER),
        f"<think>\nHm.\n</think>\n{tagged(ANSWER)}",
        f"```python\n{ANSWER}```",
        ANSWER,
    ],
    ids=["tags", "thinking", "fence", "bare"],
)
async def test_the_model_sees_only_the_enclosing_function(model, call, answer):
    model.will(answer)
    result = await call("edit_snippet", original_code=CODE, edit_snippet=EDIT)
    assert (result["merged_code"], result["method"]) == (MERGED, "model")
    assert not result["proved"]
    question = model.bodies[0]["messages"][-1]["content"]
    assert (
        question
        == f'{tagged(SYNC)}\n\n<edit>\n{MARK}\n    log("step")\n    flush()\n{MARK}\n</edit>'
    )


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (SYNC, "lacks `flush"),
        (SYNC.replace("    upload", "    flush()\n    retry()\n    upload"), "added `retry"),
        (ANSWER.replace("\n\n", "\n    flush()\n\n"), "added `flush"),
        (ANSWER.replace("    upload(data)\n", ""), "dropped `upload"),
        (ANSWER.replace("read(path)", "read(path, 1)"), "added `data = read"),
        (ANSWER.replace("    upload(data)\n", f"    {MARK}\n"), "left a marker"),
        (SYNC.replace("    data =", "    flush()\n    data ="), "lacks"),
        (ANSWER.replace("    flush", "      flush"), "syntax error"),
        ("", "lacks"),
    ],
    ids=[
        "unapplied",
        "invented",
        "twice",
        "lost",
        "altered",
        "marker",
        "misplaced",
        "broken",
        "empty",
    ],
)
async def test_a_faulty_answer_is_refused(model, call, repo, answer, fault):
    repo.commit({"a.py": CODE})
    model.will(tagged(answer))
    with pytest.raises(MergeRefused, match=f"more than one place.*could not settle it.*{fault}"):
        await call("edit_snippet", file_path="a.py", edit_snippet=EDIT)
    assert repo.git("status", "--porcelain") == ""


async def test_kept_lines_keep_their_bytes_whatever_the_model_typed(model, call, repo):
    def saved(text):
        return text.replace("(data)\n", "(data)  # é \n").replace("\n", "\r\n").encode("latin-1")

    repo.commit({"a.py": saved(CODE)})
    model.will(tagged(ANSWER.replace("(data)\n", "(data)  # \\udce9\n").replace("\n\n", "\n")))
    accept = await offered(call, file_path="a.py", edit_snippet=EDIT)
    await call("edit_snippet", file_path="a.py", edit_snippet=EDIT, accept=accept)
    assert (repo.path / "a.py").read_bytes() == saved(MERGED)
    assert len(model.requests) == 1


async def test_the_model_may_replace_a_line_that_is_alike(model, call):
    code = "def greet():\n    print('Hello, World!')\n    wait()\n"
    model.will(tagged(code.replace("World", "Universe")))
    edit = f"def greet():\n    print('Hello, Universe!')\n    {MARK}\n"
    result = await call("edit_snippet", original_code=code, edit_snippet=edit)
    assert result["merged_code"] == code.replace("World", "Universe")


async def test_what_was_shown_is_written_without_asking_again(model, runtime, ctx, repo):
    repo.commit({"a.py": CODE})
    model.will(tagged(ANSWER))
    call = runtime.registry.get("edit_snippet").bind({"file_path": "a.py", "edit_snippet": EDIT})
    preview = await call.preview(ctx)
    approved = replace(ctx, approved=preview)
    assert await call.preview(approved) == preview
    await call.run(approved)
    assert (repo.path / "a.py").read_text() == MERGED
    assert len(model.requests) == 1


async def test_a_failing_model_leaves_the_first_refusal(model, call):
    model.will(Response(400, {"error": {"message": "no such model"}}))
    with pytest.raises(MergeRefused, match=r"more than one place.*no such model"):
        await call("edit_snippet", original_code=CODE, edit_snippet=EDIT)


async def test_a_region_larger_than_the_window_is_not_sent(model, call):
    code = "".join(f"step_{number}(with_a_long_argument)\n" for number in range(9000))
    with pytest.raises(MergeRefused, match="its window has 128,000"):
        await call("edit_snippet", original_code=code, edit_snippet=f"{MARK}\nprint()\n{MARK}")
    assert model.requests == []


@pytest.fixture
def apply_model(model, monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("PREMERGE_APPLY_MODEL_URL", server.url)
        monkeypatch.setenv("PREMERGE_APPLY_MODEL", "apply")
        yield server


async def test_the_apply_model_is_preferred(apply_model, model, call):
    apply_model.will(tagged(ANSWER))
    result = await call("edit_snippet", original_code=CODE, edit_snippet=EDIT)
    assert result["merged_code"] == MERGED
    assert (apply_model.bodies[0]["model"], model.requests) == ("apply", [])
