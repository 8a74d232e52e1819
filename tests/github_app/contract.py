"""Holds the fake GitHub, and what premerge sends it, to GitHub's own OpenAPI description."""

import json
import re
from functools import cache

from jsonschema import Draft4Validator

from tests.support.http import Response
from tests.support.tools import npm_packages

_PLAIN = {"string": "x", "integer": 1, "number": 1, "boolean": False, "array": []}


@cache
def _published(file):
    modules = npm_packages("@octokit/openapi@24.0.0", "@octokit/webhooks-examples@7.6.1")
    return json.loads((modules / "@octokit" / file).read_bytes())


def _description():
    return _published("openapi/generated/api.github.com.json")


def example(event, action):
    """A payload that GitHub really sent."""
    events = _published("webhooks-examples/api.github.com/index.json")
    examples = next(entry for entry in events if entry["name"] == event)["examples"]
    return next(payload for payload in examples if payload.get("action") == action)


def all_examples():
    events = _published("webhooks-examples/api.github.com/index.json")
    return [(entry["name"], payload) for entry in events for payload in entry["examples"]]


def _inlined(node):
    """Without references, and with OpenAPI's `nullable` as JSON Schema says it."""
    if isinstance(node, list):
        return list(map(_inlined, node))
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        return _inlined(_description()["components"][kind][name])
    inner = {key: _inlined(value) for key, value in node.items() if key != "examples"}
    return {"anyOf": [inner, {"type": "null"}]} if node.get("nullable") is True else inner


@cache
def _operation(method, template):
    return _inlined(_description()["paths"][template][method.lower()])


@cache
def _template(method, path):
    def pattern(template):
        return re.sub(r"\{\w+\}", "[^/]+", re.sub(r"\{path\}|(?<=/ref/)\{ref\}", ".+", template))

    paths = _description()["paths"]
    fitting = [t for t in paths if method.lower() in paths[t] and re.fullmatch(pattern(t), path)]
    return min(fitting, key=lambda template: template.count("{"), default=None)


def _completed(schema, given=...):
    """`given`, with a filler for each required field that the fake does not model."""
    if given is None:
        return None
    for part in schema.get("allOf", ()):
        given = _completed(part, given)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        filled = [(choice, _completed(choice, given)) for choice in choices]
        return next((v for choice, v in filled if Draft4Validator(choice).is_valid(v)), given)
    if isinstance(given, list):
        return [_completed(schema.get("items", {}), item) for item in given]
    if schema.get("type") == "object" and (given is ... or isinstance(given, dict)):
        fields = dict.fromkeys(schema.get("required", ()), ...) | ({} if given is ... else given)
        known = schema.get("properties", {})
        return {name: _completed(known.get(name, {}), value) for name, value in fields.items()}
    if given is ...:
        return schema["enum"][0] if "enum" in schema else _PLAIN.get(schema.get("type"))
    return given


def _unknown_fields(schema, value):
    """The description allows any extra field, so a misspelt one would pass."""
    if isinstance(value, list):
        return [name for item in value for name in _unknown_fields(schema["items"], item)]
    if not isinstance(value, dict):
        return []
    known = schema["properties"]
    inner = [name for k in value.keys() & known for name in _unknown_fields(known[k], value[k])]
    return [*(value.keys() - known.keys()), *inner]


def _json_schema(part):
    return part.get("content", {}).get("application/json", {}).get("schema")


class Contract:
    def __init__(self):
        from tests.support.github_graphql import load_schema

        _description()
        load_schema()
        self.faults = []

    def check(self, request, path, response):
        """Note every fault, and return the response made whole."""
        if path == "/graphql":
            from tests.support.github_graphql import graphql_faults

            self.faults += graphql_faults(request, response)
            return response
        where = f"{request.method} {path}"
        if (template := _template(request.method, path)) is None:
            self.faults.append(f"{where}: no such operation")
            return response
        operation = _operation(request.method, template)
        faults = self._request_faults(operation, request)
        # The description leaves out most errors, such as 401.
        reply = operation["responses"].get(str(response.status))
        if reply is None and response.status < 300:
            faults.append(f"answered {response.status}")
        if schema := _json_schema(reply or {}):
            body = _completed(schema, response.body)
            faults += [error.message[:300] for error in Draft4Validator(schema).iter_errors(body)]
            response = Response(response.status, body, response.headers)
        self.faults += [f"{where}: {fault}" for fault in faults]
        return response

    def _request_faults(self, operation, request):
        known = {parameter["name"] for parameter in operation.get("parameters", ())}
        faults = [f"no parameter {name}" for name in request.query.keys() - known]
        schema = _json_schema(operation.get("requestBody", {}))
        if request.body and schema:
            faults += [error.message for error in Draft4Validator(schema).iter_errors(request.json)]
            faults += [f"no field {name}" for name in _unknown_fields(schema, request.json)]
        elif request.body or operation.get("requestBody", {}).get("required"):
            faults.append("a body too many or too few")
        return faults
