"""One call of `edit_snippet`: the change worked out, then shown or written."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, TypeVarTuple

from skills.context import Context, Preview
from skills.core.markdown import code, fence, paragraphs, plain
from skills.core.paging import fitting, to_json, to_text
from skills.core.workers import in_thread
from skills.errors import InvalidArguments, SkillError
from skills.merge.engine import merge
from skills.merge.model import ask, merged_with
from skills.merge.outcome import Edited, Merged, MergeRefused
from skills.merge.syntax import added_error
from skills.merge.text.difference import unified_diff
from skills.writes.files import Snapshot, changed_meanwhile

T = TypeVar("T")
Args = TypeVarTuple("Args")


@dataclass(frozen=True)
class Proposal:
    file: Snapshot | None
    merged: Merged
    diff: str
    answer: str | None
    """The model's, if one was needed."""

    def preview(self) -> Preview:
        notes = [f"- {plain(note)}" for note in self.merged.assumed]
        if self.answer is not None:
            notes.insert(0, "- A model placed part of this edit.")
        change = fence(to_text(self.diff), "diff") if self.diff else "The edit changes nothing."
        name = self.file.name if self.file else "the code"
        return Preview(
            f"Edit {name}?",
            to_text(paragraphs(code(name), change, "\n".join(notes))),
            self.file.fingerprint if self.file else "",
            {} if self.answer is None else {"answer": self.answer},
        )

    async def write(self, ctx: Context) -> None:
        if self.file and self.diff:
            await in_thread(self.file.replace, self.merged.text, ctx.host.folder("locks"))

    def result(self, limit: int) -> Edited:
        """Within `limit` bytes, not counting `merged_code`."""
        result = Edited(method="aligned" if self.answer is None else "model", assumed=[], diff="")
        if self.file:
            result |= {"file_path": self.file.name, "written": bool(self.diff)}
        assumed = fitting(self.merged.assumed, limit // 4)
        if left := len(self.merged.assumed) - len(assumed):
            assumed.append(f"... and {left} more.")
        lines = re.findall(r".*\n", self.diff)
        shown = fitting(lines, limit - len(to_json([result, assumed])) - 200)
        result |= {"assumed": assumed, "diff": "".join(shown)}
        if left := len(lines) - len(shown):
            rest = "git_diff or read_file" if self.file else "merged_code"
            result["diff_cut_short"] = (
                f"All is merged, but {left:,} more diff lines did not fit. See {rest}."
            )
        return result if self.file else result | {"merged_code": self.merged.text}


async def propose(
    ctx: Context, edit: str, fragment: str | None, file_path: str | None, repo_path: str | None
) -> Proposal:
    if not file_path:
        if fragment is None:
            raise InvalidArguments("edit_snippet needs file_path, original_code or both.")
        merged, answer = await _merge(ctx, fragment, edit, None)
        diff = await _work(ctx, fragment, unified_diff, fragment, merged.text, "code")
        return Proposal(None, merged, diff, answer)
    path = await ctx.workspace.file(file_path, repo_path)
    file = await in_thread(Snapshot.read, path, file_path)
    if ctx.approved and ctx.approved.state != file.fingerprint:
        raise changed_meanwhile(file_path)
    text = file.text
    start, stop = (0, len(text)) if fragment is None else _locate(fragment, text, file_path)
    merged, answer = await _merge(ctx, text[start:stop], edit, path.name)
    if fragment is not None:
        merged = Merged(text[:start] + _ended_like(merged.text, text) + text[stop:], merged.assumed)
        if error := await _work(ctx, text, added_error, text, merged.text, path.name):
            raise MergeRefused(f"Not merged: {file_path} would have a syntax error ({error}).")
    diff = await _work(ctx, text, unified_diff, text, merged.text, file_path)
    return Proposal(file, merged, diff, answer)


def _locate(fragment: str, text: str, name: str) -> tuple[int, int]:
    """Line endings aside, the fragment must be in the text exactly, and once."""
    pattern = re.compile(r"\r?\n".join(map(re.escape, re.split(r"\r?\n", fragment))))
    first = pattern.search(text)
    if not first:
        raise SkillError(
            f"original_code does not occur in {name}. Copy it exactly, or leave it out."
        )
    if second := pattern.search(text, first.start() + 1 + text.startswith("\r\n", first.start())):
        one, other = (text.count("\n", 0, found.start()) + 1 for found in (first, second))
        raise SkillError(
            f"original_code occurs more than once in {name}: on lines {one} and {other}. "
            "Give more of it, so that it occurs once."
        )
    line_start = text.rfind("\n", 0, first.start()) + 1
    indented = text[line_start : first.start()].isspace()
    return line_start if indented else first.start(), first.end()


def _ended_like(part: str, text: str) -> str:
    """A fragment of one line does not show which line ending its file uses."""
    only_crlf = text.count("\r\n") == text.count("\n") > 0
    return re.sub(r"\r?\n", "\r\n", part) if only_crlf else part


async def _merge(ctx: Context, text: str, edit: str, path: str | None) -> tuple[Merged, str | None]:
    try:
        return await _work(ctx, text + edit, merge, text, edit, path), None
    except MergeRefused as refusal:
        model = ctx.apply_model or ctx.model
        answer: str | None = ctx.approved.data.get("answer") if ctx.approved else None
        if refusal.region is None or (model is None and answer is None):
            raise
        try:
            if answer is None and model:
                answer = await ask(model, refusal.region)
            return await _work(
                ctx, text, merged_with, answer or "", refusal.region, text, path
            ), answer
        except MergeRefused as fault:
            raise MergeRefused(f"{refusal} A model could not settle it either: {fault}.") from fault


async def _work(ctx: Context, text: str, function: Callable[[*Args], T], *args: *Args) -> T:
    return await ctx.host.workers.run(function, *args, size=len(text))
