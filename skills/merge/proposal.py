"""One call of `edit_snippet`: the change worked out, then shown, offered or written."""

from dataclasses import dataclass, replace

from skills.context import Context, Preview
from skills.core.caches import cache_file, cache_path, digest
from skills.core.markdown import fence
from skills.core.paging import fitting, to_json, to_text
from skills.core.secrets import Verbatim, refuse_masks, secret_file
from skills.errors import InvalidArguments
from skills.merge.engine import merge
from skills.merge.exact import locate
from skills.merge.model import ask, merged_with
from skills.merge.outcome import Edited, Merged, MergeRefused
from skills.merge.rewrite import Rewrite, first_lines
from skills.merge.text.difference import unified_diff
from skills.writes.files import TextFile

_BY_MODEL = "A model placed part of this edit."


@dataclass(frozen=True)
class Proposal:
    """An edit to a file."""

    rewrite: Rewrite
    merged: Merged
    answer: str | None
    """The model's, if one was needed."""

    @property
    def key(self) -> str:
        """What `accept` must be for exactly this change to exactly this file."""
        file = self.rewrite.file
        return digest(str(file.path), file.fingerprint, self.merged.text)[:16]

    def preview(self) -> Preview:
        data = {} if self.answer is None else {"answer": self.answer}
        return replace(self.rewrite.preview(), data=data)

    async def apply(self, ctx: Context, accept: str | None) -> Edited:
        if not ctx.approved and (accept != self.key if accept else not self.merged.proved):
            raise self._offer(ctx, outdated=bool(accept))
        file = self.rewrite.file
        undo_id = await file.write(ctx, self.merged.text, "edit_snippet")
        room = ctx.page_bytes - len(to_json(file.name))
        result = _result(self.merged, self.answer, self.rewrite.diff, room, "git_diff or read_file")
        return result | {"file_path": file.name, "written": True, "undo_id": undo_id}

    def _offer(self, ctx: Context, *, outdated: bool) -> MergeRefused:
        if self.answer is not None:  # asked again, a model may answer otherwise
            with cache_file(cache_path(ctx.host.folder("offers"), self.key)) as file:
                file.write(self.answer.encode(errors="surrogateescape"))
        shown = _result(self.merged, self.answer, self.rewrite.diff, ctx.page_bytes // 2, "")
        why = "accept is for another edit, or the file has changed" if outdated else "not proved"
        cut = "The rest of the diff does not fit here.\n" if "diff_cut_short" in shown else ""
        doubts = "".join(f"- {doubt}\n" for doubt in shown["assumed"])
        return MergeRefused(
            f"Not written: {why}. The best reading is:\n{fence(to_text(shown['diff']), 'diff')}\n"
            f"{cut}{doubts}If this is what you mean, make the same call with accept: {self.key}\n"
            "If not, give two unchanged lines above and below each change, or use replace_text."
        )


async def merge_code(ctx: Context, edit: str, original: str | None) -> Edited:
    """With no file nothing is written, so an unproved reading is returned as that."""
    if original is None:
        raise InvalidArguments("edit_snippet needs file_path, original_code or both.")
    refuse_masks(edit, original)
    merged, answer = await _merge(ctx, original, edit, None, None, None)
    sides = (original, merged.text, "code")
    diff = await ctx.host.workers.run(unified_diff, *sides, size=len(original))
    result = _result(merged, answer, diff, ctx.page_bytes, "merged_code")
    return result | {"diff": Verbatim(result["diff"]), "merged_code": Verbatim(merged.text)}


async def propose(
    ctx: Context,
    edit: str,
    fragment: str | None,
    name: str,
    repo_path: str | None,
    accept: str | None = None,
) -> Proposal:
    file = await TextFile.open(ctx, name, repo_path)
    text, span = file.text, None
    refuse_masks(edit, text)
    if fragment is not None:
        start, stop = locate(fragment, text, "original_code", name)
        line_start = text.rfind("\n", 0, start) + 1
        span = range(line_start if text[line_start:start].isspace() else start, stop)
    answer = ctx.approved.data.get("answer") if ctx.approved else None
    if accept and (kept := cache_path(ctx.host.folder("offers"), accept)).exists():
        answer = kept.read_bytes().decode(errors="surrogateescape")
    if secret_file(file.path.as_posix()):
        ctx = replace(ctx, model=None, apply_model=None)
    try:
        merged, answer = await _merge(ctx, text, edit, file.path.name, span, answer)
    except MergeRefused as refusal:
        if span is None or "replace_text" in str(refusal):
            raise
        raise MergeRefused(
            f"{refusal} To put the edit in place of original_code as it is, use replace_text."
        ) from None
    return Proposal(await Rewrite.of(ctx, file, merged.text, merged.assumed), merged, answer)


def _result(merged: Merged, answer: str | None, diff: str, room: int, rest: str) -> Edited:
    assumed = fitting(merged.assumed, room // 4)
    if left := len(merged.assumed) - len(assumed):
        assumed.append(f"... and {left} more.")
    shown, left = first_lines(diff, room - len(to_json(assumed)))
    result = Edited(
        method="aligned" if answer is None else "model",
        proved=merged.proved,
        assumed=assumed,
        diff=shown,
    )
    if left:
        result["diff_cut_short"] = (
            f"All is merged, but {left:,} more diff lines did not fit. See {rest}."
        )
    return result


async def _merge(
    ctx: Context, text: str, edit: str, path: str | None, span: range | None, answer: str | None
) -> tuple[Merged, str | None]:
    """`answer` is the model's from an earlier call, if it was asked."""
    workers, model = ctx.host.workers, ctx.apply_model or ctx.model
    try:
        return await workers.run(merge, text, edit, path, span, size=len(text + edit)), None
    except MergeRefused as refusal:
        if refusal.region is None or (model is None and answer is None):
            raise
        try:
            if answer is None and model:
                answer = await ask(model, refusal.region)
            request = (answer or "", refusal.region, text, path, span)
            merged = await workers.run(merged_with, *request, size=len(text))
        except MergeRefused as fault:
            raise MergeRefused(f"{refusal} A model could not settle it either: {fault}.") from fault
        return merged.doubting(_BY_MODEL), answer
