from contextlib import aclosing
from dataclasses import replace

import pytest

from skills.change import files
from skills.checks import map as mapping
from skills.core import workers
from skills.core.host import Host
from skills.core.paging import page_of, to_json
from skills.tools.changes import change_map

pytestmark = pytest.mark.anyio

MIGRATIONS = {
    "app/migrations/0002_x.py": "operations = [\n  migrations.RemoveField('a', 'b'),  # LOSS\n]\n",
    "alembic/versions/ab12_x.py": "def upgrade():\n  op.drop_index('i')\n  op.drop_column('t', 'c')"
    "  # LOSS\ndef downgrade():\n  op.drop_table('t')\n",
    "db/migrate/2024_x.rb": "def down\n  drop_table :a\nend\ndef up\n"
    "  remove_column :a, :b # LOSS\nend\n",
    "sql/V2__x.sql": "-- drop table a\nALTER TABLE a DROP CONSTRAINT c;\ndrop table a; -- LOSS\n",
    "migrations/003_x.sql": "-- +goose Up\nTRUNCATE a; -- LOSS\n-- +goose Down\nDROP TABLE b;\n",
    "migrations/005_x.sql": "ALTER TABLE a ADD b text DEFAULT 'drop table a',\n"
    "  ALTER c DROP NOT NULL,\n  DROP d; -- LOSS\n/*\nDROP TABLE a;\n*/\n"
    "DO $$ BEGIN\n  DELETE FROM a; -- LOSS\nEND $$;\n",
    "migrations/006_x.js": """module.exports = {
  async down(db) {
    db.add({
      change: 1,
    })
    db.dropTable('a')
  },
  async up(db) {
    db.add({
      down_votes: 1,
    })
    db.dropTable('b') // LOSS
  },
}
""",
    "migrations/004_x.down.sql": "DROP TABLE b;\n",
    "migrations/2024_x.js": "exports.up = k => k.schema.createTable('a')\n"
    "exports.down = k => k.schema.dropTable('a')\n",
}


def lines(entries):
    return [(one["path"], one["line"]) for one in entries]


async def test_migrations_and_what_they_drop_going_forward(mapped):
    others = {"app/migrations/__init__.py": "", "docs/migrations/v2.md": "DROP TABLE a"}
    result = await mapped({}, {**MIGRATIONS, **others, "db/migrations_test.go": "package db\n"})
    assert result["migrations"] == sorted(MIGRATIONS)
    assert lines(result["data_loss"]) == [
        (path, number)
        for path, text in sorted(MIGRATIONS.items())
        for number, line in enumerate(text.split("\n"), 1)
        if "LOSS" in line
    ]


async def test_workflows(mapped):
    result = await mapped(
        {}, {".github/workflows/ci.yml": "on: push\n", ".github/labels.yml": "a: 1\n"}
    )
    assert result["workflows"] == [{"path": ".github/workflows/ci.yml", "status": "added"}]


async def test_only_new_conflict_markers(mapped):
    conflict = f"{'<' * 7} HEAD\na\n{'=' * 7}\nb\n{'>' * 7} work\n"
    after = {"guide.md": f"Title\n{'=' * 7}\n{conflict}", "a.py": f"x = 1\n{conflict}"}
    result = await mapped({"guide.md": conflict}, after)
    assert (lines(result["conflict_markers"]), result["syntax_errors"]) == ([("a.py", 2)], [])


async def test_only_new_syntax_errors(mapped):
    broken = {
        "a.c": "int f() {\n  g(1;\n}\n",
        "a.go": "package a\nfunc f( {\n}\n",
        "a.py": "def f():\nreturn 1\n",
        "a.toml": "a = 1\nb =\n",
    }
    fine = {
        "was_broken.py": "print 'a'\nprint 'b'\n",
        "newer.py": "type Pair = tuple[int, int]\n",
        "newer.go": 'package a\nvar p = new("text")\n',
        "macro.c": "int f() { EACH(a, b) { g(int); } }\n",
        "chart.yaml": "{{- if .a }}\na: {{ .b }}\n{{- end }}\n",
        "tsconfig.json": '{"a": 1,}',
    }
    result = await mapped({"was_broken.py": "print 'a'\n"}, broken | fine)
    found = {one["path"]: (one["line"], one["certain"]) for one in result["syntax_errors"]}
    assert found == {path: (2, path != "a.c") for path in broken}


async def test_merge_conflicts(repo, ctx):
    repo.commit({"a.txt": "a\n"})
    repo.git("branch", "work")
    repo.commit({"a.txt": "b\n"})
    repo.git("switch", "-q", "work")
    repo.commit({"a.txt": "c\n"})
    result = await change_map(ctx)
    assert result["merge_conflicts"] == [{"path": "a.txt", "kind": "content"}]
    assert result["conflict_markers"] == []


async def test_areas_open_the_folder_that_holds_most(mapped):
    files = {"src/api/a.txt": "x\n" * 8, "src/ui/a.txt": "x\n" * 4, "README": "x\n"}
    result = await mapped({}, files)
    assert [(one["area"], one["added"]) for one in result["areas"]] == [
        ("src/api", 8),
        ("src/ui", 4),
        (".", 1),
    ]
    assert f"src/ui   {'█' * 10:<21} +4 −0" in change_map.render(result)


async def test_whatever_was_not_analysed_is_named(mapped, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100)
    before = {"a.py": "def f(): pass\n", "old_big.py": "#" * 200}
    after = {
        "a.py": "",
        "big.py": "#" * 200,
        "a.png": b"\0",
        "node_modules/a.js": "a",
        "A.swift": "a",
    }
    result = await mapped(before, after)
    named = [one["path"] for one in result["not_analysed"]]
    assert named == ["A.swift", "a.png", "big.py", "node_modules/a.js"]


async def test_a_diff_file_gives_what_it_shows_and_says_what_it_cannot(repo, ctx, tmp_path):
    filler = "".join(f"    step({n})\n" for n in range(12))
    text = f"def long():\n{filler}\n\ndef wider(a):\n{filler}\n\ndef gone():\n    pass\n"
    repo.commit({"a.py": text})
    edited = (
        text.replace("step(6)", "step(66)", 1).replace("(a)", "(a, b)").partition("def gone")[0]
    )
    repo.commit(
        {"a.py": edited, "new.go": "package a\nfunc New() {}\n", "db/V1__a.sql": "DROP TABLE a;\n"}
    )
    repo.git("diff", "HEAD^", f"--output={tmp_path / 'a.diff'}")

    source = str(tmp_path / "a.diff")
    result = await change_map(ctx, source) | await change_map(ctx, source, only="symbols")

    changes = [(one["name"], one["change"]) for one in result["symbols"]]
    assert changes == [
        ("gone", "removed"),
        ("wider", "signature"),
        ("New", "added"),
        ("long", "modified"),
    ]
    assert result["symbols"][1]["line"] == 16
    assert lines(result["data_loss"]) == [("db/V1__a.sql", 1)]
    assert "stale references" in result["not_checked"][0]


async def test_scarce_facts_come_in_one_call_on_a_huge_change(repo, call, ctx, monkeypatch):
    monkeypatch.setattr(workers, "SHARE_BYTES", 5_000)
    repo.commit({"z.py": "def api(a): pass\n", "use.py": "from z import api\napi(1)\n"})
    bulk = {f"m{n}.py": "".join(f"def _f{n}_{i}(): pass\n" for i in range(50)) for n in range(20)}
    scarce = {"z.py": "def api(): pass\n", "z/requirements.txt": "a\n", "z/V1__a.sql": ""}
    repo.commit(bulk | scarce)

    first = await call("change_map")

    assert (first["next_page"], first["totals"]["symbols"]) == (None, 1001)
    assert (first["symbols"][0]["name"], first["dependencies"][0]["name"]) == ("api", "a")
    assert (first["migrations"], lines(first["stale_references"])) == (
        ["z/V1__a.sql"],
        [("use.py", 2)],
    )
    api = await call("change_map", only="api")
    assert (len(api["symbols"]), api["next_page"]) == (1, None)
    whole = await change_map(ctx, only="symbols")
    assert len(to_json(page_of(whole, 2, 1_500))) <= 1_500
    assert "and 980 more" in change_map.render(whole)


async def test_names_stay_text_in_markdown(mapped):
    result = await mapped({}, {"[x](y)`/a.py": "def f(): pass\n"})
    assert "`` [x](y)`/a.py:1 ``" in change_map.render(result)


async def test_by_default_only_the_api_changes_that_matter(repo, ctx):
    script = "#!/usr/bin/env python\nresult = 1\n"
    repo.commit({"a.py": "def f(a, b=1): pass\ndef g(a): pass\n"})
    hinted = "def f(a: dict[str, int], b: int = 1) -> None: pass\ndef g(a, b): pass\n"
    repo.commit({"a.py": hinted + "class C:\n    def m(self): pass\n", "run.py": script})
    result = await change_map(ctx)
    assert [one["name"] for one in result["symbols"]] == ["g", "C"]
    assert result["more_symbols"].startswith("3 more")
    assert len((await change_map(ctx, only="api"))["symbols"]) == 4
    assert len((await change_map(ctx, only="symbols"))["symbols"]) == 5


async def test_a_huge_change_is_mapped_the_same_outside_a_server(repo, ctx, monkeypatch):
    repo.commit({"a.py": "def old():\n    pass\n", "b.py": "from a import old\n"})
    repo.commit({"a.py": "VALUE = 1\n"})
    inside = await change_map(ctx)
    monkeypatch.setattr(mapping, "_HUGE_LINES", 0)
    async with aclosing(Host(ctx.host.home, serving=True)) as host:
        assert await change_map(replace(ctx, host=host)) == inside
    assert inside["stale_references"][0]["path"] == "b.py"
