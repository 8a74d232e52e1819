import pytest

from skills.tools.changes import change_map

pytestmark = pytest.mark.anyio

POM = """<project>
<modelVersion>4.0.0</modelVersion>
<artifactId>own</artifactId>
<version>@.0</version>
<dependencies>
<dependency>
<groupId>org.x</groupId>
<artifactId>lib</artifactId>
<version>1.@</version>
</dependency>
</dependencies>
</project>
"""

# The text, in which @ goes from 1 to 2; the dependency; its version.
BUMPS = {
    "web/package.json": (
        '{\n"version": "@.0.0",\n"devDependencies": {\n"lib": "^1.@"\n}\n}\n',
        "lib",
        "^1.@",
    ),
    "pyproject.toml": (
        '[project]\nversion = "@"\ndependencies = [\n"lib>=1.@",\n]\n',
        "lib",
        ">=1.@",
    ),
    "a/pyproject.toml": ('[tool.poetry.group.dev.dependencies]\nlib = "^1.@"\n', "lib", "^1.@"),
    "b/pyproject.toml": ('[project.optional-dependencies]\nx = ["lib==1.@"]\n', "lib", "==1.@"),
    "requirements/dev.txt": ("-r a.txt\nlib==1.@ \\\n  --hash=sha256:@  # why\n", "lib", "==1.@"),
    "go.mod": (
        "module m\ngo 1.2@\nrequire (\n\tx.io/lib v1.@.0 // indirect\n)\n",
        "x.io/lib",
        "v1.@.0",
    ),
    "Cargo.toml": (
        "[target.'cfg(unix)'.dependencies]\nlib = { version = \"1.@\" }\n",
        "lib",
        "1.@",
    ),
    "pom.xml": (POM, "org.x:lib", "1.@"),
    "build.gradle.kts": (
        'dependencies {\n  implementation("org.x:lib:1.@")\n}\n',
        "org.x:lib",
        "1.@",
    ),
    "Gemfile": ("# gem 'off', '@'\ngem 'lib', '~> 1.@', require: false\n", "lib", "~> 1.@"),
    "A.csproj": (
        '<Project>\n<PackageReference Version="1.@" Include="Lib" />\n</Project>\n',
        "Lib",
        "1.@",
    ),
}


@pytest.mark.parametrize("as_diff_file", [False, True])
async def test_a_bump_in_each_kind_of_manifest(repo, ctx, tmp_path, as_diff_file):
    for digit in "12":
        source = repo.commit({path: row[0].replace("@", digit) for path, row in BUMPS.items()})
    if as_diff_file:
        source = str(tmp_path / "change.diff")
        repo.git("diff", "HEAD^", f"--output={source}")
    assert [one for one in (await change_map(ctx, source))["dependencies"] if one["name"]] == [
        {
            "path": path,
            "name": name,
            "before": pin.replace("@", "1"),
            "after": pin.replace("@", "2"),
        }
        for path, (_, name, pin) in sorted(BUMPS.items())
    ]


async def test_added_and_removed_but_not_reordered_or_respelled(mapped):
    before = {"requirements.txt": "Foo_Bar>=1\ngone\nsix\n"}
    result = await mapped(before, {"requirements.txt": "six\r\nfoo-bar >= 1\r\nnew==2\r\n"})
    changes = [(one["name"], one["before"], one["after"]) for one in result["dependencies"]]
    assert changes == [("gone", "*", None), ("new", None, "==2")]


async def test_a_bump_through_a_maven_property(mapped):
    pom = (
        POM.replace("@.0", "1")
        .replace("1.@", "${lib.version}")
        .replace(
            "<dependencies>", "<properties><lib.version>@</lib.version></properties><dependencies>"
        )
    )
    result = await mapped(*({"pom.xml": pom.replace("@", digit)} for digit in "12"))
    assert [(one["name"], one["after"]) for one in result["dependencies"]] == [("org.x:lib", "2")]


async def test_a_broken_manifest_is_named(mapped):
    result = await mapped({"package.json": '{"dependencies": {"a": "1"}}'}, {"package.json": "{"})
    assert result["dependencies"] == []
    assert [one["path"] for one in result["syntax_errors"]] == ["package.json"]


async def test_lines_that_are_not_interpreted_are_listed_as_they_are(mapped):
    project = '[project]\nversion = "@"\ndependencies = ["tiny"]\n[tool.ruff]\nline-length = @\n'
    source = 'tiny = { git = "https://example.invalid/fork" }'
    package = '{\n  "version": "@",\n  "overrides": {\n    "a": "@"\n  }\n}\n'
    files = {
        "pyproject.toml": project,
        "package.json": package,
        "build.gradle": "ext.v = @\n// @\n",
    }
    before, after = ({path: text.replace("@", n) for path, text in files.items()} for n in "12")
    after["pyproject.toml"] += f"[tool.uv.sources]\n{source}\n"
    result = await mapped(before, after)
    added = [(one["line"], one["after"]) for one in result["dependencies"] if one["after"]]
    assert added == [(1, "ext.v = 2"), (4, '"a": "2"'), (7, source)]
