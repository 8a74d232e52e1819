"""A skill's arguments: schema and validation, both derived from its signature."""

import contextlib
import inspect
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import orjson
from annotated_types import Ge
from pydantic import ConfigDict, Field, ValidationError, create_model

from skills.core.paging import Json
from skills.errors import InvalidArguments, did_you_mean

RepoPath = Annotated[str | None, "Path or OWNER/REPO"]
LocalPath = str | None
"""`repo_path` for a skill that needs a repository on this machine."""
Page = Annotated[int, Ge(1)]

_ALIASES = {"absolute_file_path": "source"}
# The surrogates left out here stand for the bytes of a name that is not UTF-8.
_HALF_CHARACTER = re.compile("[\ud800-\udc7f\udd00-\udfff]")


class Arguments:
    """A string inside `Annotated` describes an argument; `annotated_types` bound it."""

    def __init__(self, function: Callable[..., Any], *, add_page: bool) -> None:
        self._function = function
        self._parameters = list(inspect.signature(function).parameters.values())[1:]
        self.declared = [parameter.name for parameter in self._parameters]
        self._add_page = add_page and "page" not in self.declared
        self.defaults = {p.name: p.default for p in self._parameters if p.default is not p.empty}
        if self._add_page:
            self.defaults["page"] = 1

    @property
    def may_name_github(self) -> bool:
        return any(parameter.annotation is RepoPath for parameter in self._parameters)

    @cached_property
    def _model(self) -> Any:
        hints = get_type_hints(self._function, include_extras=True)
        fields: dict[str, Any] = {
            p.name: (_described(hints[p.name]), ... if p.default is p.empty else p.default)
            for p in self._parameters
        }
        if self._add_page:
            fields["page"] = (Page, 1)
        config = ConfigDict(coerce_numbers_to_str=True)
        return create_model(self._function.__name__, __config__=config, **fields)

    @cached_property
    def schema(self) -> Json:
        """JSON Schema without what costs tokens and tells a model nothing."""
        return self_contained(self._model.model_json_schema())

    def parse(self, raw: Mapping[str, Any]) -> Json:
        """Every argument, with defaults filled in. Null, or blank for an option, means unset."""
        name, fields = self._function.__name__, self._model.model_fields
        given: Json = {}
        for key, value in raw.items():
            snake = re.sub(r"(?<=[a-z0-9])[A-Z]", r"_\g<0>", key[:100]).lower()
            snake = snake if snake in fields else _ALIASES.get(snake, snake)
            if snake not in fields:
                raise InvalidArguments(
                    f"{name} has no argument {key[:100]!r}.{did_you_mean(snake, fields)} "
                    f"It takes: {', '.join(fields) or 'nothing'}."
                )
            if snake in given:
                raise InvalidArguments(f"{name} was given {snake!r} twice, in two spellings.")
            if isinstance(value, str) and not value.isascii() and _HALF_CHARACTER.search(value):
                raise InvalidArguments(f"{snake} is not valid text: it has a lone surrogate.")
            if isinstance(value, str) and value.lstrip().startswith("[") and self._is_list(snake):
                with contextlib.suppress(ValueError):  # some hosts and models send a list as text
                    value = orjson.loads(value)
            if value is not None and not (value == "" and fields[snake].default is None):
                given[snake] = value
        try:
            return dict(self._model.model_validate(given))
        except ValidationError as error:
            raise InvalidArguments(f"Bad arguments for {name}. {faults_of(error)}.") from None

    def _is_list(self, name: str) -> bool:
        return bool(self.schema["properties"][name].get("type") == "array")


def faults_of(error: ValidationError) -> str:
    """Where and why validation failed, without echoing the input."""
    faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10]]
    return "; ".join(faults)


def self_contained(schema: Json) -> Json:
    """A schema with its references written out, less titles, null unions and the obvious."""
    definitions = schema.pop("$defs", {})

    def lean(part: Any) -> Any:
        if isinstance(part, list):
            return [lean(inner) for inner in part]
        if not isinstance(part, dict):
            return part
        options = [option for option in part.get("anyOf", []) if option != {"type": "null"}]
        if len(options) == 1:
            return lean({**options[0], **_without(part, "anyOf")})
        if "$ref" in part:
            return lean({**definitions[part["$ref"].split("/")[-1]], **_without(part, "$ref")})
        kept = _without(part, "title")
        if kept.get("default") in (None, "") or kept["default"] is False:
            kept.pop("default", None)
        if kept.get("minLength") == 1:
            del kept["minLength"]
        for key in kept.keys() & {"items", "anyOf"}:
            kept[key] = lean(kept[key])
        if "properties" in kept:
            kept["properties"] = {name: lean(inner) for name, inner in kept["properties"].items()}
        return kept

    result: Json = lean(schema)
    return result


def _without(mapping: Json, key: str) -> Json:
    return {name: value for name, value in mapping.items() if name != key}


def _described(hint: Any) -> Any:
    if get_origin(hint) is not Annotated:
        return hint
    base, *notes = get_args(hint)
    return Annotated[base, *(Field(description=n) if isinstance(n, str) else n for n in notes)]
