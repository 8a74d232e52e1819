import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skills.core.paging import clip, page_json, page_text, to_json, to_text
from skills.errors import SkillError

LIMIT = 1500
texts = st.builds(lambda s, n: s * n, st.text('ab"\\\n\x01é😀', max_size=12), st.integers(0, 300))
items = st.fixed_dictionaries({"id": st.integers(0, 9), "body": texts})


@settings(max_examples=60)
@given(texts)
def test_text_pages_add_up(text):
    first = page_text(text, 1, LIMIT)
    last = int(found[1]) if (found := re.search(r"\[page 1 of (\d+)\]\Z", first)) else 1
    pages = [page_text(text, number, LIMIT) for number in range(1, last + 1)]
    assert max(len(page.encode()) for page in pages) <= LIMIT
    joined = "".join(re.sub(r"\[page \d+ of \d+\]\Z", "", page) for page in pages)
    assert joined.replace("\n", "") == text.replace("\n", "")
    with pytest.raises(SkillError, match=f"last page is {last}"):
        page_text(text, last + 1, LIMIT)


@settings(max_examples=60)
@given(texts, st.lists(items, max_size=8), st.lists(st.integers(), max_size=300))
def test_json_pages_add_up(body, comments, numbers):
    whole = {"title": "t", "body": body, "comments": comments, "inner": {"n": 1, "all": numbers}}
    pages = [page_json(whole, 1, LIMIT)]
    while pages[-1]["next_page"]:
        pages.append(page_json(whole, pages[-1]["next_page"], LIMIT))
    assert max(len(to_json(page)) for page in pages) <= LIMIT
    assert all((page["title"], page["inner"]["n"]) == ("t", 1) for page in pages)
    assert body in ("".join(page["body"] for page in pages), pages[-1]["body"])
    assert [n for page in pages for n in page["inner"]["all"]] == numbers
    rejoined, carried = [], ""
    for comment in (comment for page in pages for comment in page["comments"]):
        carried += comment["body"]
        if not comment.get("continues"):
            rejoined.append({"id": comment["id"], "body": carried})
            carried = ""
    assert rejoined == comments


def test_clip_keeps_both_ends_and_says_so():
    clipped = clip("start" + "é" * 500 + "end", 200)
    assert len(clipped.encode()) <= 200
    assert re.fullmatch(r"starté+\n\[.*left out.*\]\né+end", clipped)


def test_bytes_that_were_never_text_can_be_sent():
    assert to_text({"path": "caf\udce9"}).encode() == b'{"path":"caf\\udce9"}'
