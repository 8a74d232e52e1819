import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills.review.replies import Claim, Unreadable, read_claims, read_verdicts

ONE = (
    '{"path": "a.py", "line": 3, "quote": "x[1, ]", "severity": "high", "title": "T", "body": "B"}'
)
CLAIM = Claim("a.py", 3, "x[1, ]", "high", "T", "B", None)


@pytest.mark.parametrize(
    "reply",
    [
        f'{{"findings": [{ONE}]}}',
        f'```json\n{{"findings": [{ONE}]}}\n```',
        f'Here is {{my}} review [1]:\n{{"Findings": [{ONE},]}}\nHope it helps!',
        f'You want {{"findings": [...]}}, so: {{"issues": [{ONE}]}}',
        f'<think>Maybe {{"findings": [{ONE}, {ONE}]}}</think>[{ONE}]',
        f'{{"review": {{"summary": "Bad.", "findings": [{ONE}]}}}}',
        f"[{ONE}]",
        ONE,
        f'{{"vulnerabilities": [{ONE}], "comments": []}}',
        f'{{"findings": [], "suspicions": {{"a.py": [{ONE}]}}, "files": ["a.py"]}}',
        f'{{"files": [{{"name": "a.py", "summary": "Bad.", "issues": [{ONE}]}}]}}',
        f'{{"findings": []}} or rather {{"findings": [{ONE}]}}',
        '[{"file": "a.py", "startLine": "L3-4", "existing_code": ["x[1, ]"], "level": "CRITICAL",'
        ' "summary": "T", "description": "B", "fix": "null"}]',
    ],
)
def test_any_usual_wrapping_is_read(reply):
    assert read_claims(reply) == [CLAIM]


@pytest.mark.parametrize(
    "reply",
    ['{"findings": []}', "[]", '{"summary": "Fine.", "issues": []}', "None:\n```json\n[ ]\n```"],
)
def test_a_clean_reply(reply):
    assert read_claims(reply) == []


@pytest.mark.parametrize(
    "reply",
    [
        "Looks good to me.",
        "It returns [] when empty, which is a bug.",
        f'{{"findings": [{ONE}, {{"path": "b',
        f'{{"findings": []}} or rather {{"findings": [{ONE}',
        '{"findings": "many"}',
        '{"findings": [], "bugs": ["line 2 runs a shell"]}',
        '{"findings": [], "fault": "line 2 runs a shell"}',
        '{"findings": [{"line": 2}]}',
        '{"findings": [{}]}',
        '{"findings": null}',
        f'{{"findings": [{ONE}, "and more"]}}',
        '{"findings": ["a bug"]}',
        '{"error": 1, "message": "overloaded"}',
        '<think>{"findings": []}',
        '[{"a":' * 5000,
        '{"a":' * 800 + "1" + "}" * 800,
    ],
    ids=lambda reply: reply[:30],
)
def test_a_broken_reply_never_passes_as_clean(reply):
    with pytest.raises(Unreadable):
        read_claims(reply)


def test_what_a_cut_reply_did_say_is_kept():
    with pytest.raises(Unreadable) as raised:
        read_claims(f'{{"findings": [{ONE}, {{"path": "b')
    assert raised.value.salvaged == [CLAIM]


@pytest.mark.parametrize(
    ("said", "level"),
    [("HIGH (security)", "high"), ("Medium-High", "high"), ("P0", "high"), (9, "high"),
     (None, "high"), ("Moderate.", "medium"), ("nit", "low")],
)  # fmt: skip
def test_an_unclear_severity_counts_as_the_worst(said, level):
    assert read_claims(json.dumps([json.loads(ONE) | {"severity": said}]))[0].severity == level


def test_only_a_plain_verdict_with_a_reason_counts():
    given = [
        {"number": 1, "verdict": "Rejected", "reason": "Checked above.", "severity": "low"},
        {"number": "Finding 2", "verdict": "confirmed", "reason": "So.", "severity": "meh"},
        {"number": 3, "verdict": "rejected"},
        {"number": 4, "verdict": "not confirmed", "reason": "Hm."},
        {"number": 9, "verdict": "rejected", "reason": "No such finding."},
    ]
    assert read_verdicts(f"Sure: {json.dumps({'verdicts': given})}", 4) == {
        1: ("rejected", "Checked above.", {}),
        2: ("confirmed", "So.", {}),
    }


KEYS = st.sampled_from(["findings", "quote", "line", "title", "severity", "fix", "path", "body"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@given(VALUES)
def test_any_json_gives_well_formed_claims_or_is_unreadable(value):
    assert read_verdicts(json.dumps(value), 1) == {}
    try:
        claims = read_claims(json.dumps(value))
    except Unreadable:
        return
    for claim in claims:
        assert claim.severity in ("high", "medium", "low")
        assert (claim.path + claim.quote + claim.title + claim.body).encode() is not None
