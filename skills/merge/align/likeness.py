"""Whether a line of the edit is a new version of a line of the original."""

import re
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.distance import LCSseq

from skills.merge.align import costs
from skills.merge.snippet import Part
from skills.merge.text import tokens as words
from skills.merge.text.names import Name, defines, exits, imported, name_of
from skills.merge.text.outline import Outline, is_comment, opens_block
from skills.merge.text.tokens import extends, shared_words, tokens

# Similarities run from 0 to 100.
_SIMILAR = 60
_VERY_SIMILAR = 70
_MOST_ALIKE = 8
_MOST_NAMED = 60
_SHORT_NAME = 2
_STUBS = ("pass", "raise NotImplementedError", "raise NotImplementedError()", "todo!()")

_LEAD = re.compile(r"""<[\w.]+[ >]?|[\w$.:>!-]+ ?\(|(?:if|elif|for|while|with|except) |"{3}|'{3}""")
_COMMENT_LEAD = re.compile(r"(?://|#)+ \w+ \w+")
_CALLED = re.compile(r"[\w.]+\(")
_FIRST_ARGUMENT = re.compile(r"""[^(]+\((?:"[^"]*"|'[^']*'|[^,()'"])+,""")
_TYPED_METHOD = re.compile(
    r"(?!(?:def|func|function|fn|pub|export|async)\b)[^(=]+ \w+\(\w[^ ,:)]* \w"
)
ONLY_STATEMENT = "it is the block's only statement, with one literal changed"
_SAME_EDGE = "they are alike, at the same end of the file"


class Rank(IntEnum):
    """Of several proven revisions of one line, only those of the highest rank are likely."""

    RENAMED = 0
    ONLY_RENAMED = 1
    CHANGED = 2
    EXTENDED = 3
    RETYPED = 4


class Revision(NamedTuple):
    proof: str
    """Why the new line must replace the old. Empty if it only might."""
    distance: float
    """What it costs to believe this: 0 for the same text, about 1 for an unlike one."""
    rank: Rank = Rank.RENAMED
    named: bool = False
    """They define or set the same name."""
    locates: bool = True
    """The proof holds even with no context to say where to look."""


def revisions_of(
    index: int, part: Part, edit: Outline, original: Outline, start: int
) -> dict[int, Revision]:
    """The original's lines from `start` on that this line may replace."""
    text = edit.texts[index]
    if len(text) > words.LONGEST or not re.search(r"\w", text):
        return {}
    judge = _Judge(index, part, edit, original)
    others = (at for at in judge.candidates(start) if original.texts[at] != text)
    found = {at: revision for at in others if (revision := judge.revision(at))}
    if defines(text) and any(revision.named for revision in found.values()):
        found = {at: revision for at, revision in found.items() if revision.named}
    proven = {at: revision for at, revision in found.items() if revision.proof}
    best = min(proven.values(), key=lambda one: (-one.rank, one.distance), default=None)
    for at, revision in proven.items():
        if best and revision.rank < best.rank:
            distance = max(revision.distance, best.distance) + costs.OUTDONE
            found[at] = revision._replace(distance=distance)
    return found


class _Judge:
    """Compares one line of the edit with the original's line `at`."""

    def __init__(self, index: int, part: Part, edit: Outline, original: Outline) -> None:
        self.index, self.part, self.edit, self.original = index, part, edit, original
        self.text = edit.texts[index]
        self.name = name_of(self.text)
        self.body = edit.texts[index + 1 : min(edit.stop(index), part.stop)]
        self.is_elided = _runs_into_marker(edit, index, part)

    def candidates(self, start: int) -> set[int]:
        text, texts = self.text, self.original.texts[start:]
        alike = process.extract(text, texts, scorer=fuzz.ratio, score_cutoff=50, limit=_MOST_ALIKE)
        found = {start + at for _, _, at in alike}
        if word := self._telling_word():
            named = (at for at, old in enumerate(texts, start) if word in old)
            if self.name:
                named = (at for at in named if _has_name(self.original.texts[at], word))
            found.update(islice(named, _MOST_NAMED))
        follows_header = self.index and opens_block(self.edit.texts[self.index - 1])
        if follows_header and not self.original.known.isdisjoint(_STUBS):
            found.update(at for at, old in enumerate(texts, start) if old in _STUBS)
        if defines(text) and self.is_elided:
            kin = (
                at for at, old in enumerate(texts, start) if old[:3] == text[:3] and defines(old)
            )
            found.update(islice(kin, _MOST_NAMED))
        return found

    def _telling_word(self) -> str:
        if self.name:
            return self.name.text
        if exits(self.text):
            return tokens(self.text)[0]
        lead = _LEAD.match(self.text) or _COMMENT_LEAD.match(self.text)
        return lead[0] if lead else ""

    def revision(self, at: int) -> Revision | None:
        new, old = self.text, self.original.texts[at]
        score, name = fuzz.ratio(new, old), name_of(old)
        distance = 1 - score / 100
        if tokens(old) == tokens(new):
            proof = "only spacing, punctuation or a comment differs"
            return Revision(proof, distance, Rank.RETYPED, locates=score >= _SIMILAR)
        if old in _STUBS and self._fills(at):
            return Revision("the block was only a stub", 0, Rank.RETYPED)
        if is_comment(old) != is_comment(new):
            commented = Revision("one is the other commented out", distance, Rank.RETYPED)
            return commented if words.same_but_commented(new, old) else None
        rank = Rank.EXTENDED if extends(new, old, 0.7) else Rank.CHANGED
        now = imported(new)
        before = imported(old) if now else now
        if shared := now & before:
            sure = self.name == name or before <= now or self._at_same_edge(at)
            return Revision(f"both import `{min(shared)}`" * sure, distance, rank, sure)
        if now and before and self.name == name and not self._at_same_edge(at):
            return Revision("", distance)  # other names from the same module
        if self.name and name:
            if self.name.text != name.text:
                return self._renamed(at, self.name, name, score)
            if self._calls_old_self(at, name):
                return None
            sure = not self._may_overload(at) and not self._builds_on(old, name)
            return Revision(f"both name `{name.text}`" * sure, distance, rank, sure, score >= 40)
        if exits(new) and exits(old) and (keyword := tokens(old)[0]) == tokens(new)[0]:
            proof = f"both are the block's `{keyword}`"
            return Revision(proof, distance, rank, locates=score >= _VERY_SIMILAR)
        if proof := self._proof(at, score):
            return Revision(proof, distance, rank)
        return Revision("", distance) if self._resembles(at, score) else None

    def _proof(self, at: int, score: float) -> str:
        new, old = self.text, self.original.texts[at]
        if self._at_same_edge(at) and (score >= _SIMILAR or new.startswith(f"{old} ")):
            return _SAME_EDGE
        if is_comment(old):
            alike = score >= 55 or shared_words(new, old) > 3
            return "both comment on the same line" * (alike and self._same_neighbour(at, 1))
        if self._only_statement(at) and words.one_literal_differs(new, old):
            return ONLY_STATEMENT
        if all(len(text) > 6 and text[:3] == text[-3:] == '"""' for text in (old, new)):
            return "both are the block's docstring" * self._same_neighbour(at, -1)
        if words.adds_arguments(new, old):
            return "it is the same line with more arguments"
        if self._spreads(at):
            return "it is the same statement over several lines"
        if opens_block(new) or opens_block(old):
            return "it opens the same block" * self._same_header(at, score)
        return "it is the same statement with other arguments" * self._same_call(old)

    def _spreads(self, at: int) -> bool:
        if not 0 < len(self.body) <= _MOST_ALIKE or self.is_elided or self._old_body(at):
            return False
        old = self.original.texts[at]
        same_start = tokens(old)[:2] == tokens(self.text)[:2]
        return same_start and extends(" ".join([self.text, *self.body]), old, 0.5)

    def _same_header(self, at: int, score: float) -> bool:
        new, old = self.text, self.original.texts[at]
        if tokens(old)[0] != tokens(new)[0]:
            return False
        same_tag = old[0] == "<" and tokens(old)[1:2] == tokens(new)[1:2] != ("div",)
        if self.is_elided and (score >= _VERY_SIMILAR or same_tag):
            return True
        goes_on = new.startswith(old.rstrip(" {:)") + " ")
        return (goes_on or self.is_elided or self._same_body(at)) and extends(new, old)

    def _same_call(self, old: str) -> bool:
        """It only adds to the old line or takes from it, or is the one call on the same first."""
        if extends(self.text, old, 0.5) and old[0] != "[":
            return True
        call = _FIRST_ARGUMENT.match(old)
        if not call or not self.text.startswith(call[0]):
            return False
        alike = LCSseq.normalized_similarity(tokens(old), tokens(self.text)) >= 0.7
        return alike and sum(text.startswith(call[0]) for text in self.original.texts) == 1

    def _resembles(self, at: int, score: float) -> bool:
        old = self.original.texts[at]
        lead, first = _LEAD.match(old), tokens(old)[0]
        same_lead = (
            lead and self.text.startswith(lead[0]) and (self.is_elided or not opens_block(old))
        )
        same_word = score >= 50 and first.isidentifier() and first == tokens(self.text)[0]
        return bool(score >= _SIMILAR or same_lead or same_word) and not self._in_series(at, score)

    def _renamed(self, at: int, new: Name, old: Name, score: float) -> Revision | None:
        if new.kind != old.kind:
            return None
        was, distance = self.original.texts[at], 1 - score / 100
        rest = self.text.replace(new.text, "", 1)
        same_rest = rest == was.replace(old.text, "", 1)
        if new.kind == "definition":
            distance = 1 - fuzz.ratio(new.text, old.text) / 100
            if self.is_elided and (same_rest or score >= _SIMILAR):
                rank = Rank(same_rest + extends(self.text, was, 0.7))
                return Revision(
                    "it renames a definition whose body is kept",
                    distance * 2 + bool(self.body and not self._same_body(at)),
                    rank,
                )
            return Revision("", distance) if self._same_body(at) else None
        alone = not self._in_series(at, score)
        if self._at_same_edge(at) and score >= _VERY_SIMILAR:
            return Revision(_SAME_EDGE * alone, distance, Rank.CHANGED)
        same_value = alone and new.kind == "key" and len(rest) > 12 and "=" in rest
        respelt = fuzz.ratio(new.text.lower(), old.text.lower()) >= 85
        sets_too = not set(new.text.split(", ")).isdisjoint({*old.text.split(", ")} - {"_", "err"})
        longer = new.kind == "key" and (sets_too or (alone and extends(self.text, was, 0.6)))
        return Revision("", distance) if longer or (same_rest and (respelt or same_value)) else None

    def _old_body(self, at: int) -> list[str]:
        return self.original.texts[at + 1 : self.original.stop(at)]

    def _same_body(self, at: int) -> bool:
        runs_on = self.part.after is not None and self.edit.stop(self.index) >= self.part.stop
        old = self._old_body(at)
        same = self.body == (old[: len(self.body)] if runs_on else old)
        return same and len("".join(self.body)) > 20

    def _calls_old_self(self, at: int, name: Name) -> bool:
        """An overload often hands on to the definition that was there."""
        if not defines(self.text) or tokens(self.text)[0] in ("def", "function", "const"):
            return False
        calls = {f"{name.text}(", f"this.{name.text}(", "this("}
        now, before = (_CALLED.findall(" ".join(body)) for body in (self.body, self._old_body(at)))
        return not calls.isdisjoint(now) and calls.isdisjoint(before)

    def _may_overload(self, at: int) -> bool:
        """Other parameter types and another body, where a language lets names repeat."""
        new, old = self.text, self.original.texts[at]
        if self.is_elided or not all(map(_TYPED_METHOD.match, (new, old))) or extends(new, old):
            return False
        shared = any(len(line) > 3 for line in set(self.body).intersection(self._old_body(at)))
        return not shared and new.partition("(")[2] != old.partition("(")[2]

    def _builds_on(self, old: str, name: Name) -> bool:
        """`x = x.strip()` may well follow the line that sets `x`."""
        uses_itself = name.kind == "key" and words.reads(self.text, name.text)
        return uses_itself and not extends(self.text, old, 0.7)

    def _in_series(self, at: int, score: float) -> bool:
        """One more of a kind is no likelier a revision for looking like the others."""
        text, texts, part = self.text, self.original.texts, self.part
        beside = self.edit.texts[max(self.index - 1, part.start) : min(self.index + 2, part.stop)]
        others = [other for other in beside if other != text and other in self.original.known]
        if text.endswith(",") or (self.index == part.start and part.before):
            others += texts[max(at - 1, 0) : at + 2]
        return any(
            fuzz.ratio(text, other) >= score - 12
            and shared_words(text, other) >= shared_words(text, texts[at]) > 0
            for other in others
            if other != texts[at]
        )

    def _same_neighbour(self, at: int, way: int) -> bool:
        """Whether the lines next to the two, on that side, are the same or nearly."""
        index, at = self.index + way, at + way
        if not (self.part.start <= index < self.part.stop and 0 <= at < len(self.original)):
            return False
        new, old = self.edit.texts[index], self.original.texts[at]
        revised = defines(new) and fuzz.ratio(new, old) >= _VERY_SIMILAR
        return not is_comment(new) and (new == old or revised)

    def _at_same_edge(self, at: int) -> bool:
        if self.part.before is None and at == self.index == 0:
            return True
        if self.part.after or (at, self.index) != (len(self.original) - 1, len(self.edit) - 1):
            return False
        old = self.original.texts[at]
        others = self.edit.texts[max(self.index - _MOST_ALIKE, self.part.start) : self.index]
        score = fuzz.ratio(self.text, old)
        return all(fuzz.ratio(new, old) < score - 5 for new in set(others) - self.original.known)

    def _fills(self, at: int) -> bool:
        is_code = not is_comment(self.text) and self.text[0] not in "\"'"
        is_inside = self.edit.parent(self.index) == self.index - 1
        return is_code and is_inside and self._only_statement(at) and self._same_neighbour(at, -1)

    def _only_statement(self, at: int) -> bool:
        header = self.original.parent(at)
        if header < 0:
            return len(self.original) == 1
        return header == at - 1 and self.original.body_stop(header) == at + 1


def _has_name(text: str, name: str) -> bool:
    """A short name is also a part of most words, so those are looked at more closely."""
    return len(name) > _SHORT_NAME or name in tokens(text)


def _runs_into_marker(edit: Outline, index: int, part: Part) -> bool:
    """Whether the block that this line opens is still open at the marker after its part."""
    if part.after is None or edit.stop(index) < part.stop:
        return False
    after = edit.body_stop(index)
    if after < part.stop and edit.closes(after) and edit.texts[after][0] not in ")]":
        return False  # a later branch is
    return part.after.width > edit.widths[index] or opens_block(edit.texts[part.stop - 1])
