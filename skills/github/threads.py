"""A pull request's review threads. Whether one is resolved is known to GraphQL alone."""

from typing import NamedTuple

from skills.github.client import MAX_PAGES, GitHub, GitHubError

_STATES = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        nodes { id isResolved resolvedBy { login } comments(first: 1) { nodes { fullDatabaseId } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}"""
_RESOLVE = """
mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }"""


class ThreadState(NamedTuple):
    node_id: str
    resolved: bool
    resolved_by: str | None


async def thread_states(github: GitHub, slug: str, number: int) -> dict[int, ThreadState]:
    """By the id that REST gives each thread's first comment."""
    owner, name = slug.split("/")
    states, after = {}, None
    for _ in range(MAX_PAGES):
        data = await github.graphql(_STATES, owner=owner, name=name, number=number, after=after)
        try:
            page = data["repository"]["pullRequest"]["reviewThreads"]
            for thread in page["nodes"]:
                by = (thread["resolvedBy"] or {}).get("login")
                for first in thread["comments"]["nodes"]:
                    state = ThreadState(thread["id"], thread["isResolved"] is True, by)
                    states[int(first["fullDatabaseId"])] = state
            if not page["pageInfo"]["hasNextPage"]:
                return states
            after = page["pageInfo"]["endCursor"]
        except (TypeError, ValueError, AttributeError):
            raise GitHubError("GitHub's review threads were not in the form asked for.") from None
    raise GitHubError(f"GitHub's list of review threads did not end after {MAX_PAGES} pages.")


async def resolve_thread(github: GitHub, state: ThreadState) -> None:
    await github.graphql(_RESOLVE, id=state.node_id)
