"""Database migrations, and the statements in them that drop data."""

import re

from skills.change.files import ChangedFile
from skills.checks.results import DataLoss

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
_DIRECTION = re.compile(
    r"""(?:\b(?:def|function|func|fn|void|async|const)\s+(?:self\.)?|exports\.|\bdir\w*\.
          |^\s*(?:public\s+)?(?=\w+\s*[(:])|--\s*(?:\+\w+\s+|migrate:|!))
        (?:(?P<back>down(?:grade)?s?|backwards?|reverse\w*)|up(?:grade)?s?|change|forwards?)(?![a-z])
      | ^class\ Migration\b""",
    re.VERBOSE | re.IGNORECASE,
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


def data_loss(file: ChangedFile) -> list[DataLoss]:
    """New statements of a migration that drop data. Its rollback is meant to, and is left out."""
    if _ROLLBACK_FILE.search(file.path):
        return []
    fresh, forward, found = dict(file.new_lines()), True, list[DataLoss]()
    for number, line in enumerate(file.after.split("\n"), 1):
        if turn := _DIRECTION.search(line):
            forward = not turn["back"]
        if forward and number in fresh and _DROPS.search(line) and not _IGNORED_LINE.match(line):
            found.append({"path": file.path, "line": number, "statement": line.strip()[:200]})
    return found
