import asyncio

import pytest

from app.agent import approvals
from app.agent.approvals import Approvals
from app.agent.events import Confirmation, Failure
from tests.support.http import Response
from tests.support.model_server import calls

pytestmark = pytest.mark.anyio

EDIT = ("edit_snippet", {"file_path": "a.py", "edit_snippet": "a = 1\nb = 9\nc = 3\n"})
BEFORE = "a = 1\nb = 2\nc = 3\n"


@pytest.fixture
def file(repo):
    repo.commit({"a.py": BEFORE})
    return repo.path / "a.py"


@pytest.fixture
def token(github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", github.add_user("tester"))


@pytest.fixture
async def ticket(model, file, turn):
    model.will(calls(("git_status", {}), EDIT, ("read_file", {"path": "a.py"})))
    model.otherwise = "Done."
    asked = (await turn("Set b to 9")).confirmation
    assert "-b = 2\n+b = 9" in asked.message
    assert file.read_text() == BEFORE
    return asked.ticket


async def test_accepting_resumes_the_turn_in_order(model, file, turn, ticket):
    assert (await turn(ticket=ticket)).text == "Done."
    assert "b = 9" in file.read_text()
    status, _, read = model.tool_results
    assert '"is_clean":true' in status
    assert "b = 9" in read
    assert model.bodies[-1]["messages"][1]["content"] == "Set b to 9"


async def test_dismissing_changes_nothing_and_spends_the_ticket(model, file, turn, ticket):
    await turn(ticket=ticket, accepted=False)
    assert all("declined" in result for result in model.tool_results[1:])
    assert "already used" in (await turn(ticket=ticket)).failure
    assert file.read_text() == BEFORE


async def test_of_simultaneous_replays_one_runs(model, turn, ticket):
    outcomes = await asyncio.gather(*(turn(ticket=ticket) for _ in range(8)))
    assert sum(not events.of(Failure) for events in outcomes) == 1
    assert {events.outcome.state for events in outcomes} == {"applied"}


@pytest.mark.parametrize(
    "tamper",
    [
        lambda ticket: {**ticket, "id": "other"},
        lambda ticket: {**ticket, "arguments": {}},
        lambda ticket: {**ticket, "token": ticket["token"].replace(".ey", ".ez", 1)},
        lambda ticket: {**ticket, "token": ticket["token"].rpartition(".")[0] + "."},
        lambda ticket: {"id": ticket["id"]},
        lambda ticket: "yes",
    ],
)
async def test_a_forged_or_altered_ticket_changes_nothing(model, file, turn, ticket, tamper):
    assert "nothing was changed" in (await turn(ticket=tamper(ticket))).failure
    assert file.read_text() == BEFORE


async def test_a_ticket_is_bound_to_its_caller(model, file, turn, ticket):
    assert "someone else" in (await turn(ticket=ticket, caller="github:7:other")).failure
    assert file.read_text() == BEFORE


async def test_a_ticket_is_bound_to_the_state_shown(model, file, turn, ticket):
    file.write_text(f"# mine\n{BEFORE}")
    events = await turn(ticket=ticket)
    assert "changed since" in events.failure
    assert events.outcome.state == "not_applied"
    assert file.read_text() == f"# mine\n{BEFORE}"


async def test_a_ticket_expires(model, file, turn, monkeypatch):
    monkeypatch.setattr(approvals, "LIFETIME_SECONDS", -1)
    model.will(calls(EDIT))
    ticket = (await turn("Edit")).confirmation.ticket
    assert "expired" in (await turn(ticket=ticket)).failure


async def test_nothing_runs_if_the_ticket_cannot_be_recorded(model, file, turn, ticket, home):
    (home / "premerge.sqlite").mkdir()
    assert "nothing was changed" in (await turn(ticket=ticket)).failure
    assert file.read_text() == BEFORE


async def test_each_change_is_confirmed_by_itself(repo, model, file, turn):
    model.will(calls(EDIT, ("git_commit", {"message": "Set b", "all": True})), "Committed.")
    second = (await turn(ticket=(await turn("Edit and commit")).confirmation.ticket)).confirmation
    assert "Set b" in second.message
    assert repo.git("log", "-1", "--format=%s") == "Change"
    assert (await turn(ticket=second.ticket)).text == "Committed."
    assert repo.git("log", "-1", "--format=%s") == "Set b"


async def test_without_approvals_nothing_can_change(model, file, turn):
    model.will(calls(EDIT), "I cannot.")
    assert not (await turn("Edit", agent={"approvals": None})).of(Confirmation)
    assert "Nothing can be changed" in model.tool_results[0]
    assert file.read_text() == BEFORE


async def test_a_ticket_is_bound_to_the_branch(repo, model, file, turn, ticket):
    repo.branch("other")
    outcome = (await turn(ticket=ticket)).outcome
    assert (outcome.state, "shown on main" in outcome.reason) == ("not_applied", True)
    assert file.read_text() == BEFORE


async def test_a_later_dismissal_is_told_what_really_came_of_it(model, file, turn, ticket):
    applied = (await turn(ticket=ticket)).outcome
    again = await turn(ticket=ticket, accepted=False)
    assert again.outcome == applied and "nothing" not in again.failure.lower()


async def test_a_withdrawn_ticket_cannot_be_accepted(runtime, model, file, turn, ticket):
    assert (await Approvals(runtime, "owner").withdraw(ticket)).state == "not_applied"
    assert (await turn(ticket=ticket)).outcome.state == "not_applied"
    assert file.read_text() == BEFORE


async def test_a_comment_that_github_may_have_taken_is_unknown(github, model, token, turn):
    github.add_issue(github.add_repo("acme/widgets"), 1, "A crash", "")
    comment = {"owner": "acme", "repo": "widgets", "issue_number": 1, "body": "Hello"}
    model.otherwise, usual = "Done.", github.respond
    for status, state in [(502, "unknown"), (403, "not_applied")]:
        model.will(calls(comment_on_issue=comment))
        ticket = (await turn("Comment")).confirmation.ticket
        refusal = Response(status, {"message": "No"})
        github.respond = lambda asked, no=refusal: no if asked.method == "POST" else usual(asked)
        assert (await turn(ticket=ticket)).outcome.state == state


async def test_a_merge_that_stops_at_a_conflict_does_not_read_as_done(repo, model, file, turn):
    repo.branch("topic")
    repo.commit({"a.py": "a = 2\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"a.py": "a = 3\n"})
    model.will(calls(git_merge={"branch": "topic"}), "It stopped.")
    outcome = (await turn(ticket=(await turn("Merge")).confirmation.ticket)).outcome
    assert "not finished: there are conflicts in 1 file. `/undo " in outcome.markdown
