"""A repository's own settings. They come from the base, so a change cannot rewrite its rules."""

import tomllib
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import BaseModel, PositiveInt, ValidationError

from skills.arguments import faults_of
from skills.change.source import Source
from skills.errors import SkillError
from skills.git.objects import read_files
from skills.git.repo import Repo

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

CONFIG_FILE = ".github/premerge.toml"


class BadConfig(SkillError):
    """The file is there, but is not what it should be."""

    def __init__(self, fault: object) -> None:
        super().__init__(f"{CONFIG_FILE} cannot be used: {fault}.")


class Reviews(BaseModel, extra="forbid", strict=True, defer_build=True):
    on_open: bool = False
    on_push: bool = False
    outsiders: bool = False


class Config(BaseModel, extra="forbid", defer_build=True):
    exclude: list[str] = []
    """Paths that are neither checked nor reviewed, written as in `.gitignore`."""
    checks: dict[str, str] = {}
    """The commands that `run_checks` offers, by name."""
    checks_timeout: PositiveInt = 600
    """Seconds that one of them may take."""
    review: Reviews = Reviews.model_construct()

    def excludes(self, path: str) -> bool:
        return bool(self.exclude) and self.patterns.match_file(path)

    @cached_property
    def patterns(self) -> "GitIgnoreSpec":
        from pathspec import GitIgnoreSpec

        return GitIgnoreSpec.from_lines(self.exclude)


NO_CONFIG = Config.model_construct()


def parse_config(data: bytes) -> Config:
    """Raises `BadConfig`."""
    try:
        config = Config.model_validate(tomllib.loads(data.decode("utf-8-sig")))
        config.excludes(CONFIG_FILE)  # a bad pattern shows here
    except ValidationError as error:
        raise BadConfig(faults_of(error)) from None
    except ValueError as error:
        raise BadConfig(error) from None
    return config


async def read_config(repo: Repo, commit: str) -> Config:
    """Raises `BadConfig`."""
    blob = (await read_files(repo, commit, [CONFIG_FILE])).get(CONFIG_FILE)
    if blob and blob.data is None:
        raise BadConfig("it is too large")
    return parse_config(blob.data) if blob and blob.data else NO_CONFIG


async def config_of(source: Source) -> Config:
    """That of the base. A diff file has none. Raises `BadConfig`."""
    if source.repo is None:
        return NO_CONFIG
    return await read_config(source.repo, source.base_tip or source.old)
