"""A skill is a typed function, a docstring and an effect. The registry finds and runs them."""

import inspect
import logging
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from importlib import import_module
from importlib.metadata import entry_points
from typing import (
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    TypeAlias,
    TypedDict,
    TypeVar,
    Unpack,
    overload,
)

from skills.arguments import Arguments
from skills.context import Context, Preview
from skills.core.markdown import fence
from skills.core.paging import Json, Result, clip, page_of, to_text
from skills.core.secrets import mask, mask_all, masks_in
from skills.errors import DamagedMirror, SkillError, UnknownSkill, did_you_mean

log = logging.getLogger("premerge.skills")

P = ParamSpec("P")
R = TypeVar("R", bound=Result)

Function: TypeAlias = Callable[Concatenate[Context, P], Awaitable[R]]
ENTRY_POINT_GROUP = "premerge.skills"

# Each module holds skills and imports nothing heavy: `premerge call` walks them in this order.
TOOLSETS = {
    "git": "skills.tools.git",
    "compare": "skills.tools.compare",
    "diff": "skills.tools.diff",
    "edit": "skills.tools.edit",
    "github": "skills.tools.github",
    "changes": "skills.tools.changes",
    "review": "skills.tools.review",
    "project": "skills.tools.project",
}

T = TypeVar("T")


class Effect(StrEnum):
    READ = "read"
    WRITE = "write"
    DESTRUCTIVE = "destructive"


@dataclass(frozen=True, eq=False)
class Skill(Generic[P, R]):
    """Made by `@skill`. Calling it from Python gives the whole result, with no pages."""

    function: Function[P, R]
    effect: Effect
    renderer: Callable[[R], str] | None = None
    core: bool = False
    network: bool = False
    idempotent: bool = False
    bounded: bool = False
    effect_for: Callable[[Json], Effect] | None = None
    preview: Callable[..., Awaitable[Preview]] | None = None

    def __call__(self, ctx: Context, /, *args: P.args, **kwargs: P.kwargs) -> Awaitable[R]:
        return self.function(ctx, *args, **kwargs)

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.function) or "").split())

    @cached_property
    def arguments(self) -> Arguments:
        return Arguments(self.function, add_page=self.effect is Effect.READ and not self.bounded)

    def bind(self, raw: Mapping[str, Any]) -> "Call":
        return Call(self, self.arguments.parse(raw))

    def render(self, result: R) -> str:
        """The result as Markdown for a person."""
        return self.renderer(result) if self.renderer else fence(to_text(result))


class Traits(TypedDict, total=False):
    core: bool
    network: bool
    idempotent: bool
    bounded: bool
    effect_for: Callable[[Json], Effect]
    preview: Callable[..., Awaitable[Preview]]


@overload
def skill(
    effect: Effect = ..., **traits: Unpack[Traits]
) -> Callable[[Function[P, R]], Skill[P, R]]: ...
@overload
def skill(
    effect: Effect = ..., *, render: Callable[[R], str], **traits: Unpack[Traits]
) -> Callable[[Function[P, R]], Skill[P, R]]: ...
def skill(effect: Effect = Effect.READ, **traits: Any) -> Callable[[Function[P, R]], Skill[P, R]]:
    """Declare an async function, whose first argument is the `Context`, as a skill.

    effect: the worst it can do. `effect_for` may name a milder one for given arguments.
    core: chat offers it from the start, not only once its toolset is loaded.
    network: its purpose is to reach outside this machine.
    idempotent: a second call with the same arguments changes nothing more.
    bounded: it keeps its result within `ctx.page_bytes` itself. Otherwise the registry cuts
        the result into pages, and gives a read skill a `page` argument.
    preview: takes the context and any of the skill's arguments; says what would happen.
    render: turns a whole result into Markdown, for slash commands.
    """
    renderer = traits.pop("render", None)
    return lambda function: Skill(function, effect, renderer, **traits)


AnySkill = Skill[..., Any]


@dataclass(frozen=True)
class Call:
    """A skill with valid arguments."""

    skill: AnySkill
    arguments: Json

    @property
    def effect(self) -> Effect:
        narrow = self.skill.effect_for
        return narrow(self.arguments) if narrow else self.skill.effect

    @property
    def given(self) -> Json:
        """The arguments that differ from their defaults."""
        defaults = self.skill.arguments.defaults
        return {k: v for k, v in self.arguments.items() if k not in defaults or v != defaults[k]}

    async def preview(self, ctx: Context) -> Preview:
        """Exactly what running it would do, without doing it."""
        previewer = self.skill.preview
        if previewer is None:
            shown = Preview(f"Run {self.skill.name}?", fence(to_text(self.given), "json"))
        else:
            wanted = self._only(inspect.signature(previewer).parameters)
            shown = await guarded(ctx, self.skill.name, lambda: previewer(ctx, **wanted))
        return replace(shown, title=mask(shown.title), message=mask(shown.message))

    async def whole(self, ctx: Context) -> Result:
        """Run it, for a result with its secrets masked. Any failure is a `SkillError`."""
        started, outcome = time.perf_counter(), "failed"
        try:
            declared = self._only(self.skill.arguments.declared)
            result: Result = await guarded(
                ctx, self.skill.name, lambda: self.skill(ctx, **declared)
            )
            outcome = "ok"
            return mask_all(result)
        finally:
            ms = round((time.perf_counter() - started) * 1000, 1)
            log.info("skill", extra={"skill": self.skill.name, "outcome": outcome, "ms": ms})

    async def run(self, ctx: Context) -> Result:
        """Run it, for a result within the size limit."""
        result = await self.whole(ctx)
        posted = self.skill.network and self.effect is not Effect.READ
        masked = masks_in([result, mask_all(self.arguments)] if posted else result)
        room = ctx.page_bytes - (len(_masked_note(masked)) + 16 if masked else 0)
        if not self.skill.bounded and self.skill.effect is Effect.READ:
            result = page_of(result, self.arguments["page"], room)
        elif not self.skill.bounded:
            result = _first_part(result, room)
        if not masked or len(to_text(result).encode()) > room:  # each mask speaks for itself
            return result
        note = _masked_note(masked)
        return f"{note}\n{result}" if isinstance(result, str) else {**result, "masked": note}

    def _only(self, names: Collection[str]) -> Json:
        return {key: value for key, value in self.arguments.items() if key in names}


def _masked_note(kinds: list[str]) -> str:
    return f"Secrets are masked ({', '.join(kinds)}). Never copy a mask into a file."


def _first_part(result: Result, limit: int) -> Result:
    """A change cannot be run again for its second page, so say that the report was cut."""
    if len(to_text(result).encode()) <= limit:
        return result
    if isinstance(result, str):
        return clip(result, limit)
    first = page_of(result, 1, limit - 120)
    assert isinstance(first, dict)
    del first["next_page"]
    return {**first, "cut_short": "It is done, but the rest of this report is too long to show."}


@dataclass(frozen=True, eq=False)
class Registry:
    """The skills on offer. Toolsets are imported when first needed."""

    only_toolsets: Collection[str] | None = None
    read_only: bool = False
    plugins: bool = True
    only_skills: Sequence[AnySkill] = ()
    """In place of every toolset, for a loop with one narrow job."""

    @cached_property
    def reading(self) -> "Registry":
        """The same, without the skills that can change anything."""
        return replace(self, read_only=True)

    @cached_property
    def toolsets(self) -> dict[str, list[AnySkill]]:
        found = dict(self._walk())
        for name in self.only_toolsets or ():
            if name not in found:
                known = ", ".join(Registry(plugins=self.plugins).toolsets)
                raise SkillError(f"There is no toolset {name!r}. Choose from: {known}.")
        return {name: skills for name, skills in found.items() if skills}

    @cached_property
    def _by_name(self) -> dict[str, AnySkill]:
        return {}

    def __iter__(self) -> Iterator[AnySkill]:
        return (found for skills in self.toolsets.values() for found in skills)

    def get(self, name: str) -> AnySkill:
        if name not in self._by_name:
            for _, skills in self._walk():
                self._by_name.update((found.name, found) for found in skills)
                if name in self._by_name:
                    break
            else:
                hint = did_you_mean(name, self._by_name) or f" Skills: {', '.join(self._by_name)}."
                raise UnknownSkill(f"There is no skill {name[:100]!r}.{hint}")
        return self._by_name[name]

    async def call(self, ctx: Context, name: str, arguments: Mapping[str, Any]) -> Result:
        """Validate, run and page, with no question asked."""
        return await self.get(name).bind(arguments).run(ctx)

    def _walk(self) -> Iterator[tuple[str, list[AnySkill]]]:
        taken: set[str] = set()
        for toolset, values in self._sources():
            skills = [value for value in values if isinstance(value, Skill)]
            for clash in taken.intersection(found.name for found in skills):
                log.warning("Toolset %s may not replace the skill %s.", toolset, clash)
            skills = [found for found in skills if found.name not in taken]
            taken.update(found.name for found in skills)
            yield toolset, [s for s in skills if s.effect is Effect.READ or not self.read_only]

    def _sources(self) -> Iterator[tuple[str, Collection[object]]]:
        if self.only_skills:
            yield "given", self.only_skills
            return
        for toolset, module in TOOLSETS.items():
            if self._wants(toolset):
                yield toolset, import_module(module).SKILLS
        if not self.plugins:
            return
        for point in entry_points(group=ENTRY_POINT_GROUP):
            if point.name in TOOLSETS:
                log.warning("The plugin %s may not replace a built-in toolset.", point.value)
            elif self._wants(point.name):
                try:
                    yield point.name, _plugin_values(point.load())
                except Exception as error:
                    log.warning("The plugin %s did not load: %r", point.name, error)

    def _wants(self, toolset: str) -> bool:
        return self.only_toolsets is None or toolset in self.only_toolsets


def _plugin_values(target: Any) -> Collection[object]:
    """An entry point names a skill, a list of skills, or a module that holds skills."""
    if inspect.ismodule(target):
        return list(vars(target).values())
    return [target] if isinstance(target, Skill) else list(target)


async def guarded(ctx: Context, name: str, work: Callable[[], Awaitable[T]]) -> T:
    try:
        try:
            return await work()
        except DamagedMirror:  # opening it again mends it, and work on a mirror only reads
            return await work()
    except SkillError as error:
        error.args = (_fit_for(ctx, str(error)),)
        raise
    except OSError as error:
        # The file's name may be any path of this machine.
        cause = error if ctx.workspace.is_owner else error.strerror or type(error).__name__
        raise SkillError(_fit_for(ctx, f"{name} failed: {cause}")) from error
    except Exception as error:
        log.exception("skill crashed", extra={"skill": name})
        raise SkillError(
            f"{name} failed unexpectedly ({type(error).__name__}). "
            "The premerge log has the details."
        ) from error


def _fit_for(ctx: Context, message: str) -> str:
    if not ctx.workspace.is_owner:
        message = message.replace(str(ctx.host.home), "PREMERGE_HOME")
    return clip(mask(message), ctx.page_bytes // 2)
