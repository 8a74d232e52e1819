import pytest

from app.doors.github_app.admission import AUTHORS_QUESTIONS
from tests.github_app.fake import SLUG
from tests.github_app.scene import ISSUE, PULL, REPO, finding, reviewer
from tests.support.http import Response
from tests.support.model_server import calls


def test_a_question_is_answered_with_its_thread(deliver, scene, github, model):
    model.will("Ask @someone. ![x](https://example.com/x.png)")
    sent = scene.comment("@premerge why?")
    deliver(sent)
    (reply,) = scene.replies()
    assert "Ask @\u200bsomeone." in reply and "![x]" not in reply
    asked = model.bodies[0]["messages"][-1]["content"]
    assert all(text in asked for text in ("Totals are wrong", "By a cent.", "Seen on Monday."))
    assert asked.endswith("\nwhy?")
    assert github.reactions == [(f"/issues/comments/{sent[1]['comment']['id']}", "eyes")]


def test_the_apps_own_name_in_a_new_issue(deliver, scene, github):
    deliver(scene.new_issue(f"It broke.\n\n@{SLUG} help"))
    assert "/compare" in scene.replies()[0]
    assert github.reactions == [(f"/issues/{ISSUE}", "eyes")]


def test_a_review_thread_is_answered_in_place(deliver, scene, model):
    first = scene.line_comment("This looks odd.")[1]["comment"]["id"]
    scene.line_comment("Another matter.")
    model.will("It is odd.")
    deliver(scene.line_comment("@premerge is it?", in_reply_to_id=first))
    (reply,) = scene.inline
    assert reply["in_reply_to_id"] == first
    asked = model.bodies[0]["messages"][-1]["content"]
    assert "This looks odd." in asked and "sum(prices) - 1" in asked
    assert "Another matter." not in asked


def test_the_answer_outlives_its_review_thread(deliver, scene):
    sent = scene.line_comment("@premerge /help")
    scene.hosted.pulls[PULL]["comments"].clear()
    deliver(sent)
    assert "/compare" in scene.replies(PULL)[0]


@pytest.mark.parametrize("command", ["/diff", "/compare"])
def test_commands_mean_the_pull_request_against_its_own_base(deliver, scene, command):
    deliver(scene.review(f"@premerge {command}"))
    (reply,) = scene.replies(PULL)
    assert "cart.py" in reply and "released.txt" not in reply


def test_who_and_what_starts_nothing(deliver, scene, github, model):
    github.permissions["other[bot]"] = "write"
    for by in ("reader", "stranger", "other[bot]"):
        deliver(scene.comment("@premerge hi", by=by))
    for text in ("> @premerge hi", "`@premerge`", "@someone hi", "hi"):
        deliver(scene.comment(text))
    event, payload = scene.comment("@premerge hi")
    deliver((event, payload | {"action": "deleted"}))
    assert (scene.replies(), github.reactions, model.requests) == ([], [], [])


def test_only_this_repository_is_in_reach_and_only_to_read(deliver, scene, github, model):
    github.add_issue(github.add_repo("acme/secret"), 1, "The plan")
    elsewhere = {"owner": "acme", "repo": "secret", "issue_number": 1}
    write = {"owner": "acme", "repo": "shop", "title": "Spam"}
    local = {"repo_path": str(scene.work.path)}
    model.will(
        calls(get_github_issue=elsewhere, create_github_issue=write, git_status=local), "No."
    )
    deliver(scene.comment("@premerge try"))
    assert [result[:6] for result in model.tool_results] == ["Error:"] * 3
    assert set(scene.hosted.issues) == {ISSUE, PULL}
    assert [[repo.slug for repo in repos] for repos in github.grants.values()] == [[REPO]]


def test_a_failure_is_reported_without_the_providers_words(deliver, scene, model):
    model.will(Response(400, {"error": {"message": f"{model.url} is out of order"}}))
    deliver(scene.comment("@premerge why?"))
    (reply,) = scene.replies()
    assert "failed" in reply and "out of order" not in reply
    assert model.origin not in reply


def test_a_model_that_is_down_is_tried_again_later(deliver, scene, github, model):
    down = Response(503, {"error": {"message": "out of order"}}, {"Retry-After": "0"})
    model.otherwise = lambda _: "Back." if len(model.requests) > 8 else down
    deliver(scene.comment("@premerge why?"))
    (reply,) = scene.replies()
    assert reply.endswith("Back.")


@pytest.mark.parametrize(
    ("fix", "in_thread", "offered"),
    [("    return 1", True, True), ("return (", True, False), ("    return 1", False, False)],
)
def test_a_suggestion_in_a_reply_is_checked(deliver, scene, model, fix, in_thread, offered):
    model.will(f"Try:\n\n```suggestion\n{fix}\n```")
    deliver((scene.line_comment if in_thread else scene.review)("@premerge mend it"))
    (reply,) = [one["body"] for one in scene.inline] + scene.replies(PULL)
    assert fix in reply
    assert ("```suggestion" in reply, "not offered" in reply) == (offered, not offered)


def test_a_forks_author_may_ask_in_our_threads_within_a_cap(deliver, scene, github, model):
    model.otherwise = reviewer(finding())
    deliver(scene.comment("@premerge review", PULL))
    ours, theirs = scene.thread("Off by one"), scene.line_comment("Hm.")[1]["comment"]["id"]
    model.requests.clear()
    model.otherwise = lambda _: "Because."

    def ask(text, thread=ours, by="author"):
        sent = scene.line_comment(f"@premerge {text}", by, in_reply_to_id=thread)
        deliver(sent)
        scene.delete(sent)  # which does not bring a question back

    ask("why?", theirs)
    ask("why?", by="stranger")
    ask("review")
    for _ in range(AUTHORS_QUESTIONS + 1):
        ask("why?")
    refused, *answered, capped = (one["body"] for one in scene.inline[1:])
    assert "needs write permission" in refused and "After 10 questions" in capped
    assert len(answered) == len(model.requests) == AUTHORS_QUESTIONS - 1


def test_a_long_answer_is_split(deliver, scene, model):
    model.will("A line of the answer.\n" * 4000)
    deliver(scene.comment("@premerge go on"))
    assert len(scene.replies()) == 2
    assert "".join(scene.replies()).count("A line of the answer.") == 4000


def test_optional_calls_may_fail(deliver, scene, github):
    github.tamper(r"GET /app.*|POST .*/reactions", Response(500, {"message": "No"}), times=99)
    github.tamper(r"GET .*/comments", Response(404, {"message": "Not Found"}), times=99)
    deliver(scene.comment("@premerge /help"))
    assert len(scene.replies()) == 1


@pytest.mark.parametrize(("lifetime", "reused"), [(3600, True), (60, False)])
def test_tokens_are_kept_until_they_near_their_end(deliver, scene, github, lifetime, reused):
    github.token_seconds = lifetime
    deliver(scene.comment("@premerge /help"))
    made = len(github.grants)
    deliver(scene.comment("@premerge /help"))
    assert (len(github.grants) == made == 1) is reused
    assert len(scene.replies()) == 2


def test_a_payload_without_its_installation(deliver, scene):
    event, payload = scene.comment("@premerge /help")
    del payload["installation"]
    deliver((event, payload))
    assert len(scene.replies()) == 1


def test_a_repository_renamed_while_the_job_waited(deliver, scene, github):
    sent = scene.comment("@premerge /help")
    github.rename(REPO, "acme/store")
    github.contract = None  # the description leaves out where GitHub redirects to
    deliver(sent)
    assert len(scene.replies()) == 1
