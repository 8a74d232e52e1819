import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.github_app.fake import BOT, refused
from tests.github_app.scene import AFTER, PULL, finding, is_reading, reviewer
from tests.support.http import Response

REVIEWS = r"POST .*/reviews"
FIX = "    return sum(prices)"


@pytest.fixture
def ask(deliver, scene, model):
    model.otherwise = reviewer(finding(suggestion=FIX))
    return lambda text="@premerge review": deliver(scene.comment(text, PULL))


def test_one_review_with_inline_comments_and_coverage(ask, scene, model):
    removed = finding("check(prices)", title="No check, @someone", severity="low")
    model.otherwise = reviewer(finding(suggestion=FIX), removed)
    ask()
    (review,) = scene.reviews
    assert "2 new findings" in review and "all 3 changed lines" in scene.summary[""]
    fixed, unchecked = scene.inline
    assert (fixed["path"], fixed["line"], fixed["side"]) == ("cart.py", 2, "RIGHT")
    assert fixed["body"].endswith(f"```suggestion\n{FIX}\n```")
    assert (unchecked["line"], unchecked["side"]) == (2, "LEFT")
    assert "@someone" not in unchecked["body"]
    assert "@someone" not in scene.summary[""]


def test_words_after_review_are_its_focus(ask, scene, model):
    ask("@premerge review the rounding")
    assert "the rounding" in model.bodies[0]["messages"][-1]["content"]
    assert len(scene.inline) == 1


def test_a_second_review_repeats_nothing_even_after_lines_move(ask, scene):
    ask()
    scene.push({"cart.py": f"import os\n\n\n{AFTER}"})
    ask("@premerge /review")
    assert (len(scene.reviews), len(scene.inline)) == (1, 1)
    assert "cart.py:5" in scene.summary["Still open"]


def test_two_requests_share_one_reading(ask, scene, github, model):
    with ThreadPoolExecutor() as pool:
        list(pool.map(ask, ["@premerge review", "@premerge review please"]))
    assert (len(scene.reviews), len(scene.inline), sum(map(is_reading, model.bodies))) == (1, 1, 1)
    assert [content for _, content in github.reactions].count("+1") == 2


def test_a_bots_push_does_not_cancel_a_persons_review(ask, deliver, scene, model):
    pushes = []

    def overtaken(body):
        pushes.append(scene.push({"more.py": "x = 1\n"}, by="tidy[bot]"))
        return reviewer(finding())(body)

    model.will(overtaken)
    ask()
    deliver(*pushes)
    assert "Off by one" in scene.summary["New"] and "all 4 changed lines" in scene.summary[""]
    assert scene.check_run["conclusion"] == "success"


def test_a_pull_request_that_is_closed_meanwhile_gets_no_review(ask, scene, model):
    model.will(lambda body: scene.set_state("closed") and reviewer(finding())(body))
    ask()
    (reply,) = scene.replies(PULL)
    assert "is closed" in reply and scene.reviews == []


def test_without_a_reading_changed_code_is_not_called_fixed(ask, deliver, scene, model):
    ask()
    model.requests.clear()
    deliver(scene.push({"cart.py": AFTER.replace("- 1", "- 2")}))
    assert "Off by one" in scene.summary["Changed, and not read since"]
    assert "No model has read this commit" in scene.summary[""] and model.requests == []
    model.otherwise = reviewer(finding("return sum(prices) - 2"))
    ask()
    assert "Off by one" in scene.summary["Still open"] and len(scene.inline) == 1


def test_a_finding_follows_its_code_to_another_file(ask, scene, model):
    ask()
    scene.push({"cart.py": None, "basket.py": AFTER})
    model.otherwise = reviewer()
    ask()
    assert "basket.py:2" in scene.summary["Still open"]


def test_a_summary_that_was_deleted_is_made_again(ask, scene):
    ask()
    scene.hosted.comments[PULL].clear()
    ask()
    assert "Off by one" in scene.summary["New"] and len(scene.inline) == 1


def test_marks_of_the_first_release_still_count(ask, scene, github, model):
    old = "<!-- premerge:v1 finding=92f456f022fc7571 -->\n\n**Medium: Off by one**\n\nOne short."
    github.add_inline(scene.hosted, PULL, BOT, body=old, path="cart.py", line=2, side="RIGHT")
    scene.push({"cart.py": f"# Moved.\n{AFTER}"})
    model.otherwise = reviewer(finding(severity="medium"), finding(title="Negative when empty"))
    ask()
    assert "cart.py:3" in scene.summary["Still open"] and "Negative" in scene.summary["New"]
    assert len(scene.inline) == 2


def test_a_reason_reaches_other_pull_requests_until_it_is_deleted(
    ask, deliver, scene, github, model
):
    ask()
    ignored = scene.line_comment(
        "No. @premerge ignore: a rebate", in_reply_to_id=scene.thread("Off")
    )
    for number, shown in ((3, True), (4, False)):
        github.add_pull(
            scene.hosted, number, f"refs/pull/{PULL}/head", base="release", title=f"{number}"
        )
        model.requests.clear()
        deliver(scene.comment("@premerge review", number))
        assert ("Off by one: a rebate" in str(model.bodies)) is shown and model.bodies
        scene.delete(ignored)


def test_a_model_that_stays_down_is_reported(ask, scene, github, model):
    if github.contract:
        pytest.skip("a real server would wait for twenty minutes")
    seen = []
    github.tamper("PATCH .*/comments/.*", lambda serve: seen.append(scene.summary[""]) or serve())
    model.otherwise = Response(503, {"error": {"message": "rack 7 is on fire"}}, {"Retry-After": 0})
    ask()
    assert "will be tried again" in seen[0]
    assert "The review failed" in scene.summary[""] and "rack 7" not in scene.summary[""]
    assert "will be tried again" not in scene.summary[""]


def test_too_quickly_is_no_reason_to_give_up_the_inline_comments(ask, scene, github):
    if github.contract:
        pytest.skip("a real server would wait for a minute")
    github.tamper(REVIEWS, refused("was submitted too quickly"))
    ask()
    assert len(scene.inline) == 1


def test_more_files_than_the_api_lists(ask, scene, model):
    scene.push({f"part{number}.py": f"VALUE = {number}\n" for number in range(320)})
    model.otherwise = reviewer(finding("VALUE = 319", path="part319.py", line=1))
    ask()
    assert "323 changed lines" in scene.summary[""]
    assert [comment["path"] for comment in scene.inline] == ["part319.py"]


def test_a_finding_outside_the_diff_goes_in_the_body_and_has_an_id(ask, scene, model):
    scene.push({"pay.py": "from cart import total\n\nprint(total([1]))\n"})
    scene.work.git("push", "-q", scene.hosted.git.path, "fix:release")
    scene.push({"cart.py": "def other():\n    pass\n"})
    model.otherwise = reviewer()
    ask()
    assert "`pay.py:" in scene.reviews[0]
    assert scene.inline == []
    ask(re.search(r"`(@premerge ignore \w+)`", scene.reviews[0])[1] + " it goes next")
    assert "it goes next" in scene.summary["Closed"] and "Blocked" in scene.summary[""]


@pytest.mark.parametrize("refusals", [1, 2])
def test_a_refused_review_is_not_lost(ask, scene, github, refusals):
    github.tamper(REVIEWS, refused("Line could not be resolved"), refusals)
    ask()
    posted = (scene.reviews if refusals == 1 else scene.replies(PULL))[0]
    assert all(text in posted for text in ("cart.py:2", "Off by one", FIX))
    ask()
    assert len(scene.reviews + scene.replies(PULL)) == 2


def test_a_refused_review_that_left_its_body_behind(ask, scene, github):
    def half_done(serve):
        serve()
        scene.hosted.pulls[PULL]["comments"].clear()
        return refused("Line could not be resolved")

    github.tamper(REVIEWS, half_done)
    ask()
    assert ["Off by one" in review for review in scene.reviews] == [False, True]


def test_findings_that_overflow_the_body_follow_it(ask, scene, github, model):
    lines = [f"value_{number} = {number}" for number in range(40)]
    scene.push({"cart.py": "\n".join(lines) + "\n"})
    model.otherwise = reviewer(
        *(finding(line, title=f"Bad <{n}>", body="Why. " * 500) for n, line in enumerate(lines))
    )
    github.tamper(REVIEWS, refused("Line could not be resolved"))
    ask()
    posts = scene.reviews + scene.replies(PULL)[:-1]
    assert len(posts) == 2
    assert "".join(posts).count("High: Bad") == 40


def test_no_review_unless_the_default_branch_opts_in(deliver, scene, model):
    scene.push({".github/premerge.toml": "[review]\non_open = true\non_push = true\n"})
    deliver(scene.pull("opened"))
    deliver(scene.pull("synchronize"))
    assert (scene.replies(PULL), model.requests) == ([], [])


def test_review_on_open(deliver, scene, model):
    model.otherwise = reviewer()
    scene.configure("\ufeff[review]\r\non_open = true\r\n")
    deliver(scene.pull("synchronize"))
    deliver(scene.pull("opened", draft=True))
    deliver(scene.pull("opened", by="stranger"))
    deliver(scene.pull("opened", by="other[bot]"))
    assert model.requests == []
    deliver(scene.pull("ready_for_review"))
    assert scene.summary and scene.reviews == []


def test_a_question_in_the_description_comes_with_the_review(deliver, scene, model):
    model.otherwise = reviewer()
    scene.configure("[review]\non_open = true\n")
    deliver(scene.pull("opened", body="@premerge /help"))
    assert scene.summary and len(scene.replies(PULL)) == 2


def test_review_on_push_reads_only_the_latest(deliver, scene, model):
    model.otherwise = reviewer()
    scene.configure("[review]\non_push = true\noutsiders = true\n")
    overtaken = scene.pull("synchronize", by="stranger")
    scene.push({"more.py": "x = 1\n"})
    deliver(overtaken)
    deliver(scene.pull("synchronize", by="stranger"))
    assert len(model.requests) == 1 and scene.head[:7] in scene.summary[""]


@pytest.mark.parametrize(
    ("text", "named"), [("[review]\nonopen = true", "review.onopen"), ("[review", "premerge.toml")]
)
def test_a_broken_configuration_is_reported(deliver, scene, text, named):
    scene.configure(text)
    deliver(scene.pull("opened"))
    assert named in scene.replies(PULL)[0]
