"""The languages' own checkers. A further one is a `Checker` in a module of its own."""

from skills.checks.checkers.adapter import Checker
from skills.checks.checkers.go import Go
from skills.checks.checkers.python import Python
from skills.checks.checkers.typescript import TypeScript

CHECKERS: tuple[type[Checker], ...] = (Python, TypeScript, Go)
