"""Invariants over generated programs, whose lines repeat a great deal."""

import ast
from collections import Counter

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from skills.merge.text.difference import unified_diff
from tests.merge.support import MARK, best_reading, merged_or_none
from tests.support.repos import GitRepo

STATEMENTS = [
    ["    total += step"],
    ["    log(total)"],
    ["    if total > limit:", "        total = limit"],
    ["    for item in items:", "        visit(item)"],
    ["    note = 'caf\udce9'  "],
]
bodies = st.lists(
    st.lists(st.sampled_from(STATEMENTS), min_size=1, max_size=4), min_size=2, max_size=6
)


def function(number, body):
    lines = [line for statement in body for line in statement]
    return [f"def job_{number}(total):", *lines, f"    return finish_{number}(total)", "", ""]


def program(functions):
    return [line for number, body in enumerate(functions) for line in function(number, body)][:-2]


@given(bodies, st.data(), st.sampled_from(["\n", "\r\n"]), st.booleans(), st.booleans())
@settings(max_examples=150)
def test_a_function_shown_whole_is_merged_and_no_other_byte_changes(
    functions, data, newline, bom, final_newline
):
    number = data.draw(st.integers(0, len(functions) - 1))
    new_body = data.draw(st.lists(st.sampled_from([*STATEMENTS, ["    fresh()"]]), max_size=5))
    changed = [*functions[:number], new_body, *functions[number + 1 :]]
    assume(changed != functions)
    edit = "\n".join([MARK, *function(number, new_body), MARK])

    def saved(lines):
        return "\ufeff" * bom + newline.join(lines) + newline * final_newline

    assert best_reading(saved(program(functions)), edit) == saved(program(changed))


@given(bodies, st.data())
@settings(max_examples=400)
def test_any_merge_has_the_edit_invents_nothing_and_parses(functions, data):
    lines = program(functions)
    windows = st.integers(0, len(lines) - 1).map(lambda at: lines[at : at + 3])
    others = st.sampled_from([[MARK], [f"    {MARK}"], ["    fresh()"], ["    while more():"]])
    pieces = data.draw(st.lists(windows | others, min_size=1, max_size=6))
    edit = [line for piece in pieces for line in piece]
    merged = merged_or_none("\n".join(lines) + "\n", "\n".join(edit))
    if merged is None:
        return
    result = merged.split()
    written = " ".join(edit).replace(MARK, "").split()
    remaining = iter(result)
    assert all(word in remaining for word in written)
    assert not Counter(result) - Counter(written) - Counter(" ".join(lines).split())
    assert MARK not in merged
    ast.parse(merged.encode(errors="replace"))


@given(bodies, st.data())
@settings(max_examples=150)
def test_an_insertion_with_any_context_goes_where_it_was_meant_or_is_refused(functions, data):
    lines = program(functions)
    starts = [at for at, line in enumerate(lines) if line.startswith("    ") and line[4] != " "]
    at = data.draw(st.sampled_from(starts))
    above, below = data.draw(st.integers(1, 4)), data.draw(st.integers(1, 4))
    edit = [MARK, *lines[max(at - above, 0) : at], "    fresh()", *lines[at : at + below], MARK]
    expected = "\n".join([*lines[:at], "    fresh()", *lines[at:]])
    assert merged_or_none("\n".join(lines), "\n".join(edit)) in (expected, None)


def test_the_diff_is_one_that_git_applies(tmp_path):
    repo = GitRepo.init(tmp_path)
    texts = st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "\n", "d"]), max_size=30).map("".join)

    @given(texts, texts)
    @settings(max_examples=60)
    def check(before, after):
        diff = unified_diff(before, after, "file")
        assert bool(diff) == (before != after)
        repo.write({"file": before, "patch": diff})
        repo.git("apply", "--allow-empty", "patch")
        assert (repo.path / "file").read_bytes().decode() == after

    check()
