"""Holds a GraphQL exchange to GitHub's own schema."""

from functools import cache

from graphql import build_schema, graphql_sync

from tests.support.tools import npm_packages


@cache
def load_schema():
    """Slow the first time: call it before a request is waiting."""
    file = npm_packages("@octokit/graphql-schema@16.0.0") / "@octokit/graphql-schema/schema.graphql"
    return build_schema(file.read_text("utf-8"), assume_valid=True)


def graphql_faults(request, response):
    """Runs the query on the schema, over the fake's answer, which must come out unchanged."""
    if not (data := response.body.get("data")):
        return []
    sent = request.json
    ran = graphql_sync(load_schema(), sent["query"], data, variable_values=sent["variables"])
    if ran.errors:
        return [error.message for error in ran.errors]
    return [] if ran.data == data else [f"the query gives {ran.data}, and the fake {data}"]
