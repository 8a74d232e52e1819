import pytest

pytestmark = pytest.mark.anyio

BODY = "    rows = database.query(table, limit=10)\n    return [row.name for row in rows if row]\n"
METHOD = BODY.replace("    ", "        ")


def brief(result):
    return [(one["name"], one["change"]) for one in result["symbols"]]


async def test_each_kind_of_change_public_and_breaking_first(mapped):
    before = (
        f"def _tidy(): pass\ndef edited(): return 1\ndef wider(a): pass\ndef old(table):\n{BODY}"
        "def travels(): return 7\ndef dropped(a, b): raise Gone\ndef same(): pass\n"
    )
    after = (
        f"def edited(): return 2\ndef wider(a, b=1): pass\ndef new(table):\n{BODY}"
        "def same(): pass\nclass Fresh: pass\n"
    )
    result = await mapped({"a.py": before}, {"a.py": after, "b.py": "def travels(): return 7\n"})
    assert brief(result) == [
        ("dropped", "removed"),
        ("new", "renamed"),
        ("wider", "signature"),
        ("travels", "moved"),
        ("Fresh", "added"),
        ("edited", "modified"),
        ("_tidy", "removed"),
    ]
    _, renamed, wider, moved, *_ = result["symbols"]
    assert (renamed["old_name"], moved["old_path"], moved["path"]) == ("old", "a.py", "b.py")
    assert (wider["before"], wider["after"]) == ("def wider(a)", "def wider(a, b=1)")
    assert result["totals"]["api"] == 5


async def test_members_go_with_their_renamed_class(mapped):
    text = f"class Users:\n    def names(self):\n{METHOD}    def count(self): return 1\n"
    result = await mapped(
        {"a.py": text}, {"a.py": text.replace("Users", "People").replace("n 1", "n 2")}
    )
    assert brief(result) == [("People", "renamed"), ("People.count", "modified")]


async def test_only_the_overload_that_changed(mapped):
    text = "public class A {\n  public void f(int a) {}\n  public void f(String a) {}\n}\n"
    result = await mapped({"A.java": text}, {"A.java": text.replace("int a", "long a")})
    assert [(one["name"], one["after"]) for one in result["symbols"]] == [
        ("A.f", "public void f(long a)")
    ]


async def test_line_endings_are_no_change_and_layout_is_no_new_signature(mapped):
    before = {"a.py": "def f(a):\n    pass\n", "b.py": "def g(a, b): pass\n"}
    after = {"a.py": "\ufeffdef f(a):\r\n    pass\r\n", "b.py": "def g(\n  a,\n  b,\n): pass\n"}
    assert brief(await mapped(before, after)) == [("g", "modified")]


async def test_unrelated_short_definitions_are_no_rename(mapped):
    result = await mapped({"a.py": "TIMEOUT = 30\n"}, {"a.py": "RETRIES = 5\n"})
    assert brief(result) == [("TIMEOUT", "removed"), ("RETRIES", "added")]


async def test_tests_are_no_api(mapped):
    result = await mapped({}, {"tests/test_a.py": "def test_it(): pass\n"})
    assert (brief(result), result["totals"]["api"]) == ([("test_it", "added")], 0)
