"""New findings, posted as one review. What GitHub refuses there is posted another way."""

from pydantic import BaseModel

from app.doors.github_app import safe_text
from app.doors.github_app.posts import Conversation, mark, numbered
from app.doors.github_app.pull.faults import Fault, fault_in
from app.doors.github_app.pull.history import ID_SHOWN, History
from app.doors.github_app.pull.summary import heading, place
from skills.core.markdown import code, fence, paragraphs
from skills.core.paging import Json
from skills.review import markdown
from skills.review.results import ReportedFinding

_MOST_INLINE = 100


class Remark(BaseModel, frozen=True):
    """Stored in the jobs of the first release."""

    fingerprint: str
    inline: Json | None
    """The inline comment, if the diff has a place for it."""
    prose: list[str]
    """The same for the review's body, in parts if it is very long."""
    fault: Fault | None = None

    @property
    def name(self) -> str:
        return f"finding={self.fingerprint}"

    def is_in(self, history: History) -> bool:
        marked = history.raised_in.get(self.fingerprint)
        posted = marked and fault_in(marked)
        return bool(posted and posted.raised >= (self.fault.raised if self.fault else 1))

    def marked_inline(self) -> Json:
        comment = self.inline or {}
        return {**comment, "body": mark(self.name, self.fault) + comment["body"]}

    def marked_prose(self) -> list[str]:
        parts = numbered(self.name, self.prose).items()
        return [
            mark(name, self.fault if name == self.name else None) + text for name, text in parts
        ]


def remark_of(fault: Fault, finding: ReportedFinding | None) -> Remark:
    """A suggestion is committed as it stands, so only the words around it are made inert."""
    said = markdown.comment({**finding, "suggestion": None}) if finding else heading(fault)
    if fault.raised > 1:
        said = paragraphs(said, "This was fixed, and has come back.")
    inline, prose = safe_text.inert(said), paragraphs(code(place(fault)), said)
    if finding and (fix := finding["suggestion"]) is not None and safe_text.is_verbatim(fix):
        inline += "\n\n" + (fence(f"{fix}\n", "suggestion") if fix else "```suggestion\n```")
        prose += f"\n\nSuggested fix:\n\n{fence(markdown.excerpt(finding), 'diff')}"
    prose += f"\n\nTo close it, comment `@premerge ignore {fault.id[:ID_SHOWN]}` and your reason."
    anchored = (finding["in_diff"] if finding else fault.line) and safe_text.fits(inline)
    return Remark(
        fingerprint=fault.id,
        inline={**_anchor(fault), "body": inline} if anchored else None,
        prose=safe_text.bodies(prose),
        fault=fault,
    )


def _anchor(fault: Fault) -> Json:
    side = "LEFT" if fault.side == "old" else "RIGHT"
    anchor = {"path": fault.path, "line": fault.end_line, "side": side}
    if fault.line != fault.end_line:
        anchor |= {"start_line": fault.line, "start_side": side}
    return anchor


async def submit(pull: Conversation, commit: str, lead: str, remarks: list[Remark]) -> None:
    """`lead` begins the review's body, and has a mark."""
    anchored = [remark for remark in remarks if remark.inline][:_MOST_INLINE]
    # GitHub refuses a whole review over one anchor, and may leave its body behind even so.
    for inline in (anchored, []) if anchored else ([],):
        body, *rest = _packed(lead, [remark for remark in remarks if remark not in inline])
        comments = [remark.marked_inline() for remark in inline]
        review = {"commit_id": commit, "event": "COMMENT", "body": body, "comments": comments}
        if await pull.offer("POST", f"{pull.pull_path}/reviews", review):
            break
        history = await History.read(pull)
        if not (remarks := [remark for remark in remarks if not remark.is_in(history)]):
            return
    else:
        rest = _packed(lead, remarks)
    for body in rest:
        await pull.comment(body)


def _packed(lead: str, remarks: list[Remark]) -> list[str]:
    """As few bodies as will hold them."""
    bodies = [lead]
    for text in (text for remark in remarks for text in remark.marked_prose()):
        if safe_text.fits(joined := f"{bodies[-1]}\n\n{text}"):
            bodies[-1] = joined
        else:
            bodies.append(text)
    return bodies
