"""Database migrations, and the statements in them that drop data."""

import re
from collections.abc import Iterator

from skills.change.files import ChangedFile
from skills.checks.results import Finding, finding

_MIGRATION = re.compile(
    r"""(?:^|/) (?:
        (?:[\w.-]*[_.-])?migrations?/.+ | db/(?:post_|data_)?(?:migrate|changelog)/.+
      | (?:alembic\w*/versions|drizzle|evolutions|flyway|liquibase)/.+
      | migrate/\d.+ | [VUR][\d._]*__\w[^/]* | [^/]+\.(?:up|down)
    ) \.(?:sql|py|rb|[cm]?[jt]s|go|php|cs|java|kt|exs?|rs|xml|ya?ml) $""",
    re.VERBOSE | re.IGNORECASE,
)
_NUMBERED_OR_SQL = re.compile(r"\d{3}|/[VvMm]?\d|\.sql$|/versions/|changelog/|^db/")
_BESIDE_MIGRATIONS = re.compile(
    r"(__init__|/env)\.py$|\.Designer\.cs$|Snapshot\.cs$|[._]test\.\w+$"
)
_MIGRATES = re.compile(
    r"\bmigrations\.Migration\b|\b(?:def|function|func|fn|void) (?:up|upgrade|change)\b|exports\.up"
    r"|\bup\s*[(:=]|\b(?:create|alter|drop) table\b",
    re.IGNORECASE,
)
_DROPS = re.compile(
    r"""(?i:\bdrop\s+(?:table|column|schema|database|collection)\b | \bdelete\s+from\b
          | \btruncate\s+(?:table\b|["`\w.]+\s*(?:[;,"']|cascade|$))
          | \balter\s+table\s+\S+\s+drop\s+
            (?!constraint|index|key|primary|foreign|check|default|not\b|trigger)\S)
      | \b(?i:(?:drop|remove|delete|rename_?drop)_?(?:(?:join_?)?table|columns?|collection|schema))
        (?:IfExists|_if_exists)?\b
      | \b(?:RemoveField|DeleteModel|remove_(?:reference|belongs_to|timestamps)|dropIfExists
            |delete_all|destroy_all)\b | Schema::drop\b | \bt\.remove\b(?!_) | \bdrop\ table\(
      | ^\s*remove\ :""",
    re.VERBOSE,
)
_BACK = r"(?:down(?:grade)?(?:_\w+)?|backwards?\w*|reverse\w*|revert\w*|rollback|undo)"
_ROLLBACK = re.compile(
    rf"""(?ix) (?:\b(?:def|function|func|fn|void|const)\s+(?:self\.)?|exports\.|\bdir\w*\.){_BACK}\b
      | ^\s*(?:(?:public|async|-)\s+)*(?:down|rollback|reverse_sql|reverse_code)\s*[(:=]
      | <rollback\b"""
)
_SQL_TURN = re.compile(r"(?im)^--\s*(?:\+\w+\s+|migrate:|!|//@)?(?:(downs?|undo)|ups?)\s*$")
_STORES = ("TABLE", "SCHEMA", "DATABASE")
_NO_DATA = re.compile(
    r"(CONSTRAINT|INDEX|KEY|PRIMARY|FOREIGN|CHECK|DEFAULT|NOT|IDENTITY|EXPRESSION)\b"
)
_ROLLBACK_FILE = re.compile(r"[/._]down\.\w+$|(^|/)U[\d._]+__")
_IGNORED_LINE = re.compile(r"\s*(--|#|//|/?\*|<rollback|reverse_sql\b)")


def may_be_migration(path: str) -> bool:
    return bool(_MIGRATION.search(path)) and not _BESIDE_MIGRATIONS.search(path)


def is_migration(file: ChangedFile) -> bool:
    """A folder named `migrations` may also hold the tool that runs them."""
    if not may_be_migration(file.path):
        return False
    return bool(_NUMBERED_OR_SQL.search(file.path) or _MIGRATES.search(file.after or file.before))


def data_loss(file: ChangedFile) -> list[Finding]:
    """New statements of a migration that drop data. Its rollback is meant to, and is left out."""
    if _ROLLBACK_FILE.search(file.path):
        return []
    fresh, read = dict(file.new_lines()), _in_sql if file.path.endswith(".sql") else _in_code
    return [
        finding(file.path, n, "data-loss", f"Drops data: `{fresh[n].strip()}`", code=fresh[n])
        for n in sorted(set(read(file.after)) & set(fresh))
    ]


def _in_code(text: str) -> Iterator[int]:
    """A rollback is a line that opens one, and the lines that are indented under it."""
    within = None
    for number, line in enumerate(text.split("\n"), 1):
        indent = len(line) - len(line.lstrip())
        if within is not None and (indent > within or line.strip()[:1] in ("", "{", ")")):
            continue
        opened = _ROLLBACK.search(line)
        within = indent if opened else None
        if _DROPS.search(line[: opened.start()] if opened else line) and not _IGNORED_LINE.match(
            line
        ):
            yield number


def _in_sql(text: str) -> Iterator[int]:
    """By sqlglot's tokens, which every dialect shares, where its grammars would differ."""
    from sqlglot import Dialect, TokenError

    turns = [(turn.start(), bool(turn[1])) for turn in _SQL_TURN.finditer(text)]
    for dialect in ("postgres", "mysql"):
        try:
            tokens = Dialect.get_or_raise(dialect).tokenize(text.replace("\r", " "))
            break
        except TokenError:
            continue
    else:
        yield from _in_code(text)
        return
    quoted = ("STRING", "IDENTIFIER")
    said = ["'" if one.token_type.name.endswith(quoted) else one.text.upper() for one in tokens]
    alters = False
    for token, last, word, following in zip(
        tokens, [";", *said], said, [*said[1:], ";"], strict=False
    ):
        alters = (alters and word != ";") or (word, following) == ("ALTER", "TABLE")
        if word == "DROP":
            drops = following in _STORES or (alters and not _NO_DATA.match(following))
        else:
            drops = (word, following) == ("DELETE", "FROM") or (last, word) == (";", "TRUNCATE")
        backward = next((back for start, back in reversed(turns) if start < token.start), False)
        if drops and not backward:
            yield token.line
        elif last == "DO" and "$" in token.text and not backward:
            first = token.line - token.text.count("\n")
            yield from (first + line - 1 for line in _in_sql(re.sub(r"\$\w*\$", ";", token.text)))
