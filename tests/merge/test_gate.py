"""An edit is proved and written, or offered; and what is no lazy edit is neither."""

import json
import re
from dataclasses import replace

import pytest

from skills.merge import MergeRefused, apply_code_edit
from skills.merge.engine import merge
from tests.merge.support import MARK, best_reading, block, offered

pytestmark = pytest.mark.anyio

PAY = block("""
    import os
    import sys

    LIMIT = 10


    def pay(user, amount):
        check(user)
        print("DEBUG", user.card)
        charge(user, amount)
        notify(user)
        return True


    def refund(user, amount):
        check(user)
        credit(user, amount)
        return False
""")
LOOSE = f"{MARK}\n    credit(user, amount)\n    for hook in HOOKS:\n        hook()\n{MARK}\n"
WITH_HOOKS = PAY.replace(
    "    return False", "    for hook in HOOKS:\n        hook()\n    return False"
)


@pytest.fixture
def file(repo):
    repo.commit({"pay.py": PAY})
    return repo.path / "pay.py"


@pytest.mark.parametrize(
    ("original", "edit", "expected"),
    [
        (
            PAY,
            f"{MARK}\n    charge(user, amount)\n    audit(user)\n    notify(user)\n{MARK}",
            PAY.replace("    notify", "    audit(user)\n    notify"),
        ),
        (PAY, f"{MARK}\nLIMIT = 99\n{MARK}", PAY.replace("10", "99")),
        (PAY, f"{MARK}\n\n\ndef audit():\n    log()\n", f"{PAY}\n\ndef audit():\n    log()\n"),
        (
            "def hello():\n    print(1)\n    print(2)\n    print(3)\n    return\n",
            f"def hello():\n    print(0)\n    print(2)\n    {MARK}\n    return\n",
            "def hello():\n    print(0)\n    print(2)\n    print(3)\n    return\n",
        ),
        (
            "def hello():\n    print('Hello, World!')",
            f"def hello():\n    print('Hello, Universe!')\n    {MARK}",
            "def hello():\n    print('Hello, Universe!')",
        ),
    ],
    ids=["enclosed", "one-value", "appended", "three-prints", "only-statement"],
)
def test_these_kinds_are_proved(original, edit, expected):
    assert apply_code_edit(original, edit) == expected


@pytest.mark.parametrize(
    ("edit", "doubt"),
    [
        (LOOSE, "added below line 17"),
        (PAY.removeprefix("import os\nimport sys\n\n").replace("True", "1"), "out lines 1-2"),
        (PAY.removesuffix("    return False\n").replace("True", "1"), "out line 18"),
        (f"{MARK}\ndef pay(user, amount, fee):\n    {MARK}", "above line 7"),
        (f"{MARK}\nLIMIT = 9\n{MARK}\n    notify(user)\n{MARK}", "changes nothing at line 11"),
        (f"def refund(user, amount):\n    with lock:\n        {MARK}", "Lines 16-18 .* reindented"),
        (f"{MARK}\n# remove pay\n{MARK}\ndef refund(user, amount, why):\n    {MARK}\n", "line 7"),
        (f"{MARK} import re\nLIMIT = 99\n{MARK}", "import re` is taken for a marker"),
        (f"{MARK}\nLIMIT = 99\n# ... return None", "return None` is taken for a marker"),
        (f"# pay.py\nimport os\nimport sys\n{MARK}", "not be meant as code"),
        (PAY[: PAY.index("def pay")] + PAY[PAY.index("def refund") :], "deletes lines 7-12"),
    ],
)
def test_any_other_reading_is_given_only_when_asked_for(edit, doubt):
    with pytest.raises(MergeRefused, match=f"Not proved.*{doubt}"):
        apply_code_edit(PAY, edit)
    assert best_reading(PAY, edit) != PAY


def test_a_block_modelled_on_its_neighbour_does_not_replace_it_unasked():
    def case(name):
        return f"it('{name}', () => {{\n  start('{name}')\n  expect(done).toBe(true)\n}})\n\n"

    original = "".join(map(case, ["first", "second", "third"]))
    edit = (
        f"{MARK}\n}})\n\nit('new', () => {{\n  start('second')\n  expect(done).toBe(true)\n{MARK}"
    )
    with pytest.raises(MergeRefused, match=r"Not proved.*could be others like them"):
        apply_code_edit(original, edit)


def test_lines_keep_their_numbers_after_a_removal():
    merged = merge(
        PAY, f"{MARK}\n# remove pay\n{MARK}\ndef refund(user, amount, why):\n    {MARK}\n"
    )
    assert any("replaces line 15" in note for note in merged.assumed)


async def test_an_offer_shows_the_diff_that_accepting_writes(call, file):
    arguments = {"file_path": "pay.py", "edit_snippet": LOOSE}
    with pytest.raises(MergeRefused, match="added below line 17") as offer:
        await call("edit_snippet", **arguments)
    assert file.read_text() == PAY
    result = await call("edit_snippet", **arguments, accept=await offered(call, **arguments))
    assert file.read_text() == WITH_HOOKS
    assert result["diff"] in str(offer.value) and result["assumed"] and not result["proved"]
    await call("git_undo", undo_id=result["undo_id"])
    assert file.read_text() == PAY


async def test_accept_holds_for_one_edit_to_one_state(call, file):
    accept = await offered(call, file_path="pay.py", edit_snippet=LOOSE)
    other = LOOSE.replace("hook()", "hook(user)")
    assert await offered(call, file_path="pay.py", edit_snippet=other, accept=accept) != accept
    file.write_text(f"# mine\n{PAY}")
    assert await offered(call, file_path="pay.py", edit_snippet=LOOSE, accept=accept) != accept
    assert file.read_text() == f"# mine\n{PAY}"


async def test_a_long_offer_keeps_its_accept_value(runtime, ctx, file):
    edit = LOOSE.replace("        hook()\n", "".join(f"        hook({n})\n" for n in range(3000)))
    call = runtime.registry.get("edit_snippet").bind({"file_path": "pay.py", "edit_snippet": edit})
    with pytest.raises(MergeRefused, match=r"(?s)does not fit.*line 17.*accept: \w{16}"):
        await call.run(replace(ctx, page_bytes=3000))


async def test_in_chat_the_confirmation_is_the_acceptance(runtime, ctx, file):
    call = runtime.registry.get("edit_snippet").bind({"file_path": "pay.py", "edit_snippet": LOOSE})
    preview = await call.preview(ctx)
    assert "+        hook()" in preview.message and "line 17" in preview.message
    await call.run(replace(ctx, approved=preview))
    assert file.read_text() == WITH_HOOKS


async def test_with_no_file_the_result_says_whether_it_is_proved(call):
    result = await call("edit_snippet", original_code=PAY, edit_snippet=LOOSE)
    assert (result["merged_code"], result["proved"]) == (WITH_HOOKS, False)


def test_an_offer_is_accepted_by_another_process(premerge, file):
    arguments = {"file_path": "pay.py", "edit_snippet": LOOSE}
    first = premerge("call", "edit_snippet", json.dumps(arguments))
    arguments["accept"] = re.search(r"accept: (\w+)", first.stderr)[1]
    second = premerge("call", "edit_snippet", json.dumps(arguments))
    assert (first.returncode, second.returncode, file.read_text()) == (1, 0, WITH_HOOKS)


async def test_original_code_that_may_be_meant_literally_names_the_exact_tool(call, file):
    with pytest.raises(MergeRefused, match=r"leaves out line 9 .* use replace_text"):
        await call(
            "edit_snippet",
            file_path="pay.py",
            original_code='    print("DEBUG", user.card)\n    charge(user, amount)\n',
            edit_snippet="    charge(user, amount)\n    audit(user)\n",
        )
    assert file.read_text() == PAY


async def test_original_code_that_reads_the_same_both_ways_is_written(call, file):
    edit = {"original_code": "    notify(user)\n", "edit_snippet": "    notify(user, amount)\n"}
    await call("edit_snippet", file_path="pay.py", **edit)
    assert file.read_text() == PAY.replace("notify(user", "notify(user, amount")


NOTES = "# Tool\n\nA small tool.\n\n## Licence\n\nMIT\n\nThe end.\n"


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        ("<<<<<<< SEARCH\nMIT\n=======\nBSD\n>>>>>>> REPLACE\n", "SEARCH/REPLACE"),
        ("------- SEARCH\nMIT\n=======\nBSD\n+++++++ REPLACE\n", "SEARCH/REPLACE"),
        ("--- a/n.md\n+++ b/n.md\n@@ -7 +7 @@\n-MIT\n+BSD\n", "is a diff"),
        (" ## Licence\n \n-MIT\n+BSD\n \n The end.\n", "is a diff"),
        (" ## Licence\n \n-MIT\n \n The end.\n", "is a diff"),
        ("*** Begin Patch\n*** Update File: n.md\n*** End Patch\n", "is a diff"),
        ("## Licence\n\n<<<<<<< HEAD\nMIT\n=======\nBSD\n>>>>>>> b\n\nThe end.\n", "conflict"),
        ("## Licence\\n\\nBSD\\n\\nThe end.", "escaped twice"),
        (f"{MARK}\\nBSD\\n{MARK}", "escaped twice"),
        ("# Tool\n/* ... existing code ... */ run(2)\nThe end.\n", "on a marker's line"),
        (f"# Tool\n{MARK} LIMIT = 6\nThe end.\n", "on a marker's line"),
        (f"{MARK}\n## Licence\n\nMIT\n{MARK}\n", "changes nothing"),
        (MARK, "changes nothing"),
    ],
)
def test_what_is_no_lazy_edit_is_refused_by_name(edit, why):
    with pytest.raises(MergeRefused, match=why):
        best_reading(NOTES, edit, path="n.md")


def test_a_patch_file_may_be_given_more_of_its_own_lines():
    patch = "@@ -1 +1,2 @@\n context\n+first line\n+last line\n"
    merged = apply_code_edit(patch, patch.replace("+last", "+middle\n+last"), path="a.patch")
    assert "+middle\n" in merged


@pytest.mark.parametrize("edit", ["start()\nours(2)\nfinish()\n", f"{MARK}\nours(2)\n{MARK}"])
def test_an_edit_over_a_conflict_is_refused(edit):
    torn = "start()\n<<<<<<< HEAD\nours(1)\n=======\ntheirs(1)\n>>>>>>> topic\nfinish()\n"
    with pytest.raises(MergeRefused, match=r"conflict markers from line 2.*resolve_conflict"):
        best_reading(torn, edit)


async def test_a_grammar_s_complaint_does_not_stop_an_edit(call, repo):
    links = ['    <a href="/about">About</a>\n', '    <a href="/help">Help</a>\n']
    new = '    <a href="/terms">Terms & Conditions</a>\n'
    text = f"export const Footer = () => (\n  <footer>\n{''.join(links)}  </footer>\n)\n"
    repo.commit({"Footer.tsx": text})
    arguments = {"file_path": "Footer.tsx", "edit_snippet": new.join(links)}
    await call("edit_snippet", **arguments, accept=await offered(call, **arguments))
    assert (repo.path / "Footer.tsx").read_text() == text.replace(links[1], new + links[1])
