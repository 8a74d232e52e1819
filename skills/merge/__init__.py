"""Merging an edit that says `... existing code ...` in place of what stays.

`engine.merge` runs these steps, and is the place to start reading:

1. `text/` reads both sides as an `Outline`: non-blank lines, their blocks and their names.
2. `snippet` cuts the edit at its markers into parts.
3. `align/` lists each part's `Placement`s (`search`), prices them (`appraisal`, by the table in
   `costs`) and joins them into `Reading`s of the whole edit (`readings`).
4. `assembly` writes out the cheapest reading.
5. It is refused if another reading with a different text comes near, if it looks like a
   forgotten marker or a doubled line, or if it adds a syntax error.
6. `gate` says whether it is proved. Any other reading is only offered.

`proposal` is the skill around that: it reads the file, hands a refused region to a model through
`model`, and writes or offers the result. `exact` has the edits that need none of this.
"""

from skills.merge.outcome import MergeRefused

__all__ = ["MergeRefused", "apply_code_edit"]


def apply_code_edit(
    original_code: str, edit_snippet: str, *, path: str | None = None, assume: bool = False
) -> str:
    """The original with the edit applied, by alignment alone: no model is called.

    `path` names the language. Raises `MergeRefused` unless the result is proved; with `assume`,
    only if no reading is the best.
    """
    from skills.merge.engine import merge

    merged = merge(original_code, edit_snippet, path)
    if merged.suspect or not (merged.proved or assume):
        hint = "" if merged.suspect else " Pass assume=True to take this reading."
        raise MergeRefused(f"Not proved. {' '.join(merged.assumed)}{hint}")
    return merged.text
