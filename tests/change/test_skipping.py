import pytest

from tests.change.support import counts, numbered

pytestmark = pytest.mark.anyio

FAR = "x\n" * 9
LONG_STRINGS = {
    "long.py": ('a = """', '"""'),
    "long.js": ("a = `", "`"),
    "long.go": ("var a = `", "`"),
    "long.rb": ("a = <<TEXT", "TEXT"),
    "Long.java": ('class A { String a = """', '"""; }'),
}
TRIVIAL = {
    "spaces.py": ("a = 1  \nb = 2\n", "a = 1\nb = 2\n"),
    "blank.go": ("a()\nb()\n", "a()\n\nb()\n"),
    "after_string.py": (f'"""\n{FAR}"""\n{FAR}a = 1 \n', f'"""\n{FAR}"""\n{FAR}a = 1\n'),
}
MEANINGFUL = {
    "indent.py": ("if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
    "indent.js": ("a()\n", "  a()\n"),
    "inside.py": ("a = 'x y'\n", "a = 'x  y'\n"),
    "string.py": ('a = """\nx\n"""\n', 'a = """\nx \n\n"""\n'),
    "string.rs": ('a("\nx\n")\n', 'a("\nx \n")\n'),
    "joined.c": ("#define A \\\n  1\n", "#define A \\\n\n  1\n"),
    "break.md": ("a\nb\n", "a  \nb\n"),
    "block.yml": ("a: |\n  x\n", "a: |\n\n  x\n"),
    "ends.py": ("a\r\nb\r\n", "a\nb\n"),
    "moved.py": ("a\nb\nc\n", "b\nc\na\n"),
    "later.py": ("a \n" + numbered(20), "a\n" + numbered(21)),
} | {
    name: tuple(f"{opens}\n{FAR}y{space}\n{FAR}{closes}\n" for space in ("", " "))
    for name, (opens, closes) in LONG_STRINGS.items()
}
GENERATED = ["uv.lock", "web/package-lock.json", "a.min.js", "a.js.map", "x/node_modules/y/z.js"]
SOURCE = ["src/user.mapper.ts", "src/redis.lock.py", "tools/build/compile.py", "src/redist/a.py"]
SOURCE += ["My.Mapping/Profile.cs", "not-uv.lock.md", "cmd/dist/main.go"]


def edits(*names):
    return ({name: f"{side} {name}\n" for name in names} for side in ("old", "new"))


async def sorted_out(call, source="main...topic"):
    listed = await call("list_chunks", source=source)
    return set(counts(listed)), {file["path"]: file["reason"] for file in listed["skipped"]}


async def test_only_whitespace_without_meaning_is_trivial(change, call):
    files = TRIVIAL | MEANINGFUL
    change(*({name: sides[side] for name, sides in files.items()} for side in (0, 1)))
    assert await sorted_out(call) == (set(MEANINGFUL), dict.fromkeys(TRIVIAL, "trivial"))
    loaded = await call("load_diff", source="main...topic", skip_trivial=False)
    assert await sorted_out(call, loaded["source"]) == (set(files), {})


async def test_a_change_of_mode_is_not_trivial(repo, call):
    repo.commit({"a.py": "a \n"})
    repo.write({"a.py": "a\n"})
    repo.git("add", "--chmod=+x", "a.py")
    assert await sorted_out(call, "staged") == ({"a.py"}, {})


async def test_generated_goes_by_whole_names(change, call):
    change(*edits(*GENERATED, *SOURCE))
    assert await sorted_out(call) == (set(SOURCE), dict.fromkeys(GENERATED, "generated"))
    loaded = await call("load_diff", source="main...topic")
    assert (loaded["files"], loaded["files_excluded"]) == (len(SOURCE), len(GENERATED))
    assert "+new uv.lock" in await call("get_file_diff", source="main...topic", file_path="uv.lock")


async def test_the_base_says_what_is_generated(change, call):
    old, new = edits("gen/a.py", "uv.lock", ".github/workflows/ci.yml", "sub/b.py", "sub/c.py")
    old[".gitattributes"] = "* linguist-generated\nuv.lock -linguist-generated\n"
    old["sub/.gitattributes"] = "b.py linguist-generated=false\n"
    change(old, {**new, ".gitattributes": "\n"})
    shown = {"uv.lock", ".github/workflows/ci.yml", ".gitattributes", "sub/b.py"}
    assert await sorted_out(call) == (shown, dict.fromkeys(["gen/a.py", "sub/c.py"], "generated"))


@pytest.mark.parametrize("source", ["main...topic", "HEAD", None])
async def test_a_change_cannot_hide_its_own_files(change, call, source):
    change(
        {"auth.py": "check()\n", "keys.py": numbered(20)},
        {
            "auth.py": "skip()\n",
            ".gitattributes": "* linguist-generated -diff\n",
            "keys.py": None,
            "keys.min.js": numbered(19),
        },
    )
    listed = await call("list_chunks", source=source)
    assert counts(listed) == {".gitattributes": (1, 0), "auth.py": (1, 1), "keys.min.js": (0, 1)}


@pytest.mark.parametrize(
    ("patterns", "shown"),
    [
        ({"include_patterns": "*.py"}, {"a.py", "src/b.py", "src/deep/c.py"}),
        ({"include_patterns": "src/**/*.py, *.md"}, {"src/b.py", "src/deep/c.py", "d.md"}),
        ({"exclude_patterns": "src/"}, {"a.py", "d.md", "[id].tsx"}),
        (
            {"include_patterns": "src/*,[id].tsx", "exclude_patterns": "c.py"},
            {"src/b.py", "[id].tsx"},
        ),
    ],
)
async def test_patterns_exclude_files_and_say_so(change, call, patterns, shown):
    names = {"a.py", "src/b.py", "src/deep/c.py", "d.md", "[id].tsx"}
    change(*edits(*names))
    loaded = await call("load_diff", source="main...topic", **patterns)
    expected = (shown, dict.fromkeys(names - shown, "excluded"))
    assert await sorted_out(call, loaded["source"]) == expected
