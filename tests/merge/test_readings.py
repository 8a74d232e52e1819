"""What an edit is taken to mean, and when it is taken to mean two things."""

import pytest

from skills.merge import MergeRefused
from skills.merge.engine import merge
from tests.merge.support import MARK, best_reading, block, merged_or_none

SHOP = block('''
    import os

    LIMIT = 10


    def load(path):
        with open(path) as file:
            text = file.read()
        log("done")
        return text


    @cached
    def total(items):
        prices = [item.price for item in items]
        log("done")
        return sum(prices)


    def banner():
        text = """
    Welcome
    """
        print(text)
''')


def test_a_changed_line_beside_context_leaves_the_elided_line():
    original = 'def hello():\n    print("a")\n    print("b")\n    print("c")\n    return 1\n'
    edit = f'def hello():\n    print("A!")\n    print("b")\n    {MARK}\n    return 1\n'
    merged = merge(original, edit)
    assert merged.text == original.replace('"a"', '"A!"')
    assert merged.assumed == ()


def test_the_only_statement_with_one_literal_changed_is_replaced():
    merged = merge(
        "def hello():\n    print('Hello, World!')",
        f"def hello():\n    print('Hello, Universe!')\n    {MARK}",
    )
    assert merged.text == "def hello():\n    print('Hello, Universe!')"
    (assumed,) = merged.assumed
    assert "replaces line 2" in assumed and "only statement" in assumed


def test_a_line_of_the_same_name_is_replaced_and_listed():
    merged = merge(SHOP, f"{MARK}\nLIMIT = 99\n{MARK}\n")
    assert merged.text == SHOP.replace("10", "99")
    assert merged.assumed == ("`LIMIT = 99` replaces line 3, `LIMIT = 10`: both name `LIMIT`.",)


def test_a_line_that_is_only_alike_is_neither_replaced_nor_added():
    original = "def hello():\n    print('Hello, World!')\n    wait()\n"
    with pytest.raises(MergeRefused, match="may replace lines or be added"):
        best_reading(original, f"def hello():\n    print('Hello, Universe!')\n    {MARK}\n")


def test_repeated_context_is_refused_with_each_candidate_line():
    with pytest.raises(MergeRefused, match=r'begins `log\("done"\)`.* lines 9 or 16\. Add'):
        best_reading(SHOP, f'{MARK}\n    log("done")\n    flush()\n{MARK}\n')


def test_the_header_above_settles_repeated_context():
    edit = f'def total(items):\n    {MARK}\n    log("done")\n    flush()\n    {MARK}\n'
    assert best_reading(SHOP, edit) == SHOP.replace("    return sum", "    flush()\n    return sum")


def test_a_line_between_two_markers_is_refused_with_its_range():
    with pytest.raises(MergeRefused, match="no unchanged line that places it within lines 7-"):
        best_reading(SHOP, f"def load(path):\n    {MARK}\n    flush()\n    {MARK}\n")


def test_parts_out_of_order_are_refused():
    with pytest.raises(MergeRefused):
        best_reading(SHOP, f"    return text\nA = 1\n{MARK}\nimport os\nimport sys\n{MARK}\n")


def test_a_note_removes_the_definition_that_it_names_with_its_decorator():
    merged = merge(SHOP, f"{MARK}\n# remove total\n{MARK}\n")
    assert merged.text == SHOP[: SHOP.index("@cached")] + SHOP[SHOP.index("def banner") :]
    assert "removes `def total(items):`" in merged.assumed[0]


@pytest.mark.parametrize(
    "edit",
    [
        f"{MARK}\n# remove the old helper\n{MARK}\n",
        f"{MARK}\nimport os  # remove this line\n{MARK}\n",
        f"import os\n\n# Remove this:\nLIMIT = 10\n{MARK}\n",
        f"# removed\nLIMIT = 10\n{MARK}\n",
    ],
)
def test_a_note_that_removes_nothing_is_refused(edit):
    with pytest.raises(MergeRefused):
        best_reading(SHOP, edit)


def test_a_moved_definition_takes_its_decorator_along():
    edit = f"LIMIT = 10\n\n\ndef total(items):\n    {MARK}\n\n\ndef load(path):\n    with open(path) as file:\n{MARK}"  # noqa: E501
    head, load, total, banner = SHOP.split("\n\n\n")
    assert best_reading(SHOP, edit) == "\n\n\n".join([head, total, load, banner])


def test_a_wrap_never_reindents_a_string():
    with pytest.raises(MergeRefused, match="would reindent the string"):
        best_reading(SHOP, f"def banner():\n    if LOUD:\n        {MARK}\n")


def test_a_long_omission_needs_a_note():
    original = "".join(f"step_{number}()\n" for number in range(200))
    with pytest.raises(MergeRefused, match="leaves out lines 2-199"):
        best_reading(original, "step_0()\nstep_199()\n")
    assert best_reading(original, "step_0()\n# removed\nstep_199()\n") == "step_0()\nstep_199()\n"


def test_a_class_shown_with_one_method_does_not_lose_the_others():
    methods = "".join(
        f"  {name}() {{\n    run('{name}');\n  }}\n\n" for name in ("on", "off", "up")
    )
    with pytest.raises(MergeRefused, match="leaves out"):
        best_reading(f"class A {{\n{methods}}}\n", "class A {\n  on() {\n    go();\n  }\n}\n")


@pytest.mark.parametrize(
    ("path", "original", "new"),
    [
        ("a.py", "def f():\n    a = 1\n    b = 2\n", "      deeper = 3"),
        ("a.ts", "function f() {\n    a = 1\n    b = 2\n}\n", "    call(1, 2"),
        ("a.go", "package p\nfunc f() {\n    a = 1\n    b = 2\n}\n", "    if a {"),
        ("a.rb", "def f\n    a = 1\n    b = 2\nend\n", "    if a"),
    ],
)
@pytest.mark.parametrize("named", [True, False])
def test_no_merge_adds_a_syntax_error(path, original, new, named):
    with pytest.raises(MergeRefused, match="syntax error"):
        best_reading(original, f"    a = 1\n{new}\n    b = 2\n", path=path if named else None)


def test_a_file_that_is_broken_already_can_be_edited():
    original = "def f(:\n    pass\n\nfirst = 1\nsecond = 2\n"
    merged = best_reading(original, "first = 1\nbetween = 0\nsecond = 2\n", path="a.py")
    assert merged == original.replace("second", "between = 0\nsecond")


@pytest.mark.parametrize("original", ["alpha\nbeta\n", "alpha=1\nbeta=2\n"])
def test_plain_text_is_held_to_no_grammar(original):
    edit = original.replace("beta", "see http://example.invalid (or not\nbeta")
    assert best_reading(original, edit) == edit


def test_an_empty_original_takes_the_edit_but_no_marker():
    assert best_reading("", "a = 1\n") == "a = 1\n"
    with pytest.raises(MergeRefused, match="original is empty"):
        best_reading("", f"{MARK}\na = 1\n")


def test_an_empty_edit_is_refused():
    with pytest.raises(MergeRefused, match="edit is empty"):
        best_reading(SHOP, " \n")


def test_a_long_file_that_repeats_itself_is_merged_or_refused_rightly():
    body = "    result = run()\n    assert result.ok\n\n\n"
    original = "".join(f"def test_{number}():\n{body}" for number in range(10_000))
    change = "    result = run()\n    log(result)\n    assert result.ok\n"
    merged = best_reading(original, f"def test_7000():\n    {MARK}\n{change}{MARK}\n")
    assert merged == original.replace(f"7000():\n{body}", f"7000():\n{change}\n\n")
    with pytest.raises(MergeRefused, match="more than one place"):
        best_reading(original, f"{MARK}\n{change}{MARK}\n")


def test_plain_assignments_are_held_to_a_grammar():
    with pytest.raises(MergeRefused, match="syntax error"):
        best_reading("first = 1\nsecond = 2\n", "first = 1\nadded = (0\nsecond = 2\n")


def test_an_import_that_is_kept_further_up_is_not_repeated():
    original = "import os\nimport sys\nfrom re import match\nimport time\n\nrun()\n"
    edit = f"import re\nimport os\nimport sys\n{MARK}\n"
    assert merged_or_none(original, edit) in (None, f"import re\n{original}")


def test_other_names_from_the_same_module_do_not_replace_an_import():
    original = "import os\nfrom typing import List\n\nrun()\n"
    with pytest.raises(MergeRefused, match="may replace"):
        best_reading(original, f"import os\nfrom typing import Any\n{MARK}\n")


def test_a_ruled_heading_is_no_marker():
    heading = "# -- Other options ----------\n"
    original = "first = 1\n# -- Tips ----------\ntips = 2\nlast = 3\n"
    edit = f"first = 1\n{heading}last = 3\n"
    assert merged_or_none(original, edit) in (None, edit)


def test_one_line_of_context_does_not_join_two_functions():
    original = block("""
        def read(path):
            check(path)
            text = load(path)
            return text


        def write(path, text):
            lock(path)
            save(path, text)
            unlock(path)
            log("written")
    """)
    with pytest.raises(MergeRefused):
        best_reading(original, f"{MARK}\n    check(path)\n    unlock(path)\n{MARK}\n")


def test_a_short_name_is_found_among_many_lines_that_have_its_letter():
    filler = "".join(f"setting_{number} = enable({number})\n" for number in range(80))
    original = f"{filler}def handle(data):\n    e = data\n    run(e)\n"
    edit = f"def handle(data):\n    e = parse_event(data, strict=True, depth=3)\n    {MARK}\n"
    merged = original.replace("e = data", "e = parse_event(data, strict=True, depth=3)")
    assert best_reading(original, edit) == merged
