import pytest

from skills.merge import MergeRefused
from tests.merge.support import MARK, best_reading, block

STEPS = "first()\nsecond()\nthird()\nfourth()\nfifth()\n"
WITH_NEW = STEPS.replace("second()\n", "second()\nadded = 1\n")


@pytest.mark.parametrize(
    "marker",
    [
        "// ... existing code ...",
        "#... existing code ...",
        "/* ... rest of the file ... */",
        "{/* ... other fields ... */}",
        "<!-- ... existing markup ... -->",
        "-- ... existing columns ...",
        "; ...",
        "% ... unchanged ...",
        "...",
        "…",
        "[...]",
        "... existing code ...",
        "// …",
        "// ...existing code...",
        "// (rest of the code remains the same)",
        "# Keep the rest of the code unchanged",
        "// existing imports",
        "// existing validation",
        "// the other handlers stay as they were",
        "// Previous methods omitted for brevity",
        "# ... 其他代码保持不变 ...",
        "// 省略",
        "// resto del código",
    ],
)
def test_every_style_of_marker_stands_for_what_stays(marker):
    edit = f"first()\nsecond()\nadded = 1\n{marker}\nfifth()\n"
    assert best_reading(STEPS, edit) == WITH_NEW


@pytest.mark.parametrize(
    "comment",
    [
        "# existing users keep their plan",
        "# other options",
        "# remove the trailing slash",
        "# wait for it...",
        "#   ...args: never[],",
    ],
)
def test_a_comment_that_only_sounds_like_a_marker_is_kept(comment):
    edit = f"second()\n{comment}\nadded = 1\nthird()\n"
    assert best_reading(STEPS, edit) == WITH_NEW.replace("added", f"{comment}\nadded")


@pytest.mark.parametrize("lead", ["", MARK + "\n"])
@pytest.mark.parametrize("trail", ["", MARK + "\n"])
def test_the_outer_markers_may_be_left_out(lead, trail):
    assert best_reading(STEPS, f"{lead}second()\nadded = 1\nthird()\n{trail}") == WITH_NEW


def test_a_marker_may_stand_for_nothing():
    edit = f"{MARK}\nfirst()\n{MARK}\nsecond()\nadded = 1\nthird()\nfourth()\nfifth()\n{MARK}\n"
    assert best_reading(STEPS, edit) == WITH_NEW


@pytest.mark.parametrize("fence", ["```", "````", "~~~"])
def test_a_code_fence_is_not_part_of_the_edit(fence):
    assert best_reading(STEPS, f"{fence}py\nsecond()\nadded = 1\nthird()\n{fence}\n") == WITH_NEW


def test_a_markdown_file_keeps_its_own_fences():
    original = "Install:\n\n```sh\nmake\n```\n\nDone.\n"
    assert best_reading(original, "```sh\nmake\nmake test\n```") == original.replace(
        "make\n", "make\nmake test\n"
    )


@pytest.mark.parametrize(
    "line",
    [
        "shape: tuple[int, ...] = ()",
        "rest = grid[..., 0]",
        'print("loading ...")',
        'hint = "# ... existing code ..."',
        "def stub(): ...",
    ],
)
def test_real_dots_in_a_new_line_are_code(line):
    merged = best_reading(STEPS, f"second()\n{line}\nthird()\n")
    assert merged == WITH_NEW.replace("added = 1", line)


@pytest.mark.parametrize(
    ("old", "new"),
    [("names := []string{", "names := [...]string{"), ("} catch (Error e) {", "} catch (...) {")],
)
def test_real_dots_in_a_changed_line_are_code(old, new):
    original = f"first()\n{old}\n  second\n}}\nthird()\n"
    assert best_reading(original, f"first()\n{new}\n  second\n") == original.replace(old, new)


def test_a_marker_that_the_original_has_as_text_stays():
    original = f"first()\n{MARK}\nsecond()\nthird()\n"
    edit = f"first()\n{MARK}\nsecond()\nadded = 1\nthird()\n"
    assert best_reading(original, edit) == edit


LOGIN = "class Auth {\n  login(user, pass = hash(1, 2)) {\n    check(user);\n  }\n}\n"


@pytest.mark.parametrize(
    "line",
    [
        "  login(/* ... existing ... */) {\n    // ...\n  }",
        "  login(...) {\n    // ...\n  }",
        "  login(user, pass = hash(1, 2)) { /* ... */ }",
        "  login(user, pass = hash(1, 2)) { ... }",
    ],
)
def test_a_marker_inside_a_line_is_filled_in(line):
    merged = best_reading(LOGIN, f"class Auth {{\n  // Signs in.\n{line}\n}}\n")
    assert merged == LOGIN.replace("  login", "  // Signs in.\n  login")


def test_a_marker_inside_a_line_that_matches_nothing_is_refused():
    with pytest.raises(MergeRefused, match="Write that line out"):
        best_reading(LOGIN, "class Auth {\n  logout(/* ... same ... */) {\n  }\n}\n")


@pytest.mark.parametrize("stand_in", ["# the middle steps", "...existingSteps,"])
def test_a_marker_in_unknown_words_deletes_nothing(stand_in):
    with pytest.raises(MergeRefused, match="in place of lines 2-4"):
        best_reading(STEPS, f"first()\n{stand_in}\nfifth()\n")


def test_a_marker_in_a_new_function_is_refused():
    edit = block(f"""
        second()
        def wrapper():
            {MARK}
    """)
    with pytest.raises(MergeRefused, match="which is new"):
        best_reading(STEPS, edit)
