"""What the commands share."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NoReturn, TypeVar

import typer

from app.agent.wording import for_people
from app.runtime import Runtime
from app.settings import load_settings
from skills.errors import SkillError

T = TypeVar("T")

Roots = Annotated[
    list[Path] | None,
    typer.Option(
        "--root",
        metavar="DIR",
        help="A folder that skills may use; repeat for more. Default: the current repository.",
    ),
]


def fail(message: str, code: int = 1) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(code)


@contextmanager
def failing_clearly(worded: Callable[[str], str] = for_people) -> Iterator[None]:
    """An expected failure goes to stderr, with exit code 1."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (SkillError, OSError) as error:
        fail(worded(str(error)))


def with_runtime(
    work: Callable[[Runtime], Awaitable[T]],
    roots: list[Path] | None = None,
    worded: Callable[[str], str] = for_people,
    **options: Any,
) -> T:
    """Run `work`, failing clearly. `options` go to the `Runtime`."""

    async def run() -> T:
        async with Runtime(load_settings(), roots=roots or (), **options) as runtime:
            return await work(runtime)

    with failing_clearly(worded):
        return asyncio.run(run())
