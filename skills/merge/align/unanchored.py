"""Placements that the edit's shape implies where no shared line fixes them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from skills.merge.align import costs
from skills.merge.align.novelty import Novelty
from skills.merge.align.placement import Pair, Placement
from skills.merge.align.seams import check_seams, count_brackets
from skills.merge.align.sides import Sides
from skills.merge.snippet import Part
from skills.merge.text.names import defines, exits, imports
from skills.merge.text.outline import Outline, is_comment

_SECTION = re.compile(r"\[[\w.\[\]\"' -]+\]|##+ \w.*")


def as_whole_function(sides: Sides, found: Placement) -> Placement | None:
    """A Python function has no closing line, so the edit may mean to end it where it stops.

    Where that is the likelier reading, `found` is made dearer.
    """
    edit, original, part, last = sides.edit, sides.original, found.part, found.pairs[-1]
    rewritten = last in found.revised and not sides.snippet.has_markers
    rewrapped = sides.shift(*last) != found.shift
    if not (found.loose_tail or rewritten or rewrapped):
        return None
    pairs = dict(found.pairs)
    around = reversed([last[0], *edit.ancestors(last[0])])
    header = next((i for i in around if i in pairs and _is_function(edit.texts[i])), None)
    if header is None:
        return None
    stop, end = original.stop(pairs[header]), min(edit.stop(header), part.stop)
    runs_on = end == part.stop and part.after and part.after.width > edit.widths[header]
    if stop <= found.stop or end == header + 1 or runs_on or edit.texts[end - 1].endswith(":"):
        return None
    whole = replace(found, stop=stop, flaw="", cost=found.cost - costs.FLAW * bool(found.flaw))
    if found.flaw:
        check_seams(sides, whole)
    inside = min((w for w in edit.widths[header:end] if w > edit.widths[header]), default=0)
    statements = [edit.texts[index] for index in range(header, end) if edit.widths[index] == inside]
    drops_return = any(map(exits, original.texts[found.stop : stop])) and not any(
        map(exits, edit.texts[last[0] : end])
    )
    stands_alone = not sides.snippet.has_markers and not drops_return
    if any(map(exits, statements)) or stands_alone or end < part.stop:
        found.cost += costs.LOOSE_END
    return whole


def _is_function(text: str) -> bool:
    return text.startswith(("def ", "async def "))


def floating_placements(novelty: Novelty, shift: int, holder: Pair | None) -> Iterator[Placement]:
    """With no line matched. `holder` is the line of an earlier part that this one is under."""
    sides, part = novelty.sides, novelty.part
    for at in _places(sides, part, holder):
        cost = min(novelty.loose_cost(part.start, part.stop), costs.COPIED_WHOLE)
        placement = Placement(part, at, at, [], cost, shift, is_evident=True)
        check_seams(sides, placement)
        count_brackets(sides, placement)
        yield placement


def _places(sides: Sides, part: Part, holder: Pair | None) -> list[int]:
    edit, original = sides.edit, sides.original
    code = [index for index in range(part.start, part.stop) if not is_comment(edit.texts[index])]
    width = edit.widths[part.start]
    only_imports = code and not width and all(imports(edit.texts[index]) for index in code)
    if only_imports and (found := _among_imports(part, original)):
        return found
    if part.before is None:
        heads_file = part.after is not None and not width and not code
        return [int(original.texts[0].startswith("#!"))] if heads_file else []
    if holder:
        return _at_end_of_block(sides, part, holder)
    if part.after is not None:  # directly after `existing imports` is the only place it names
        all_new = code and not width and defines(edit.texts[code[0]]) and not sides.counts[code[0]]
        return _among_imports(part, original) if all_new else []
    if not width:
        return _at_end_of_section(sides, part)
    if not any(defines(edit.texts[index]) and edit.widths[index] == width for index in code):
        return []
    level = (index for index, found in enumerate(original.widths) if found == width)
    owners = {original.parent(index) for index in level if defines(original.texts[index])}
    return [original.body_stop(owner) for owner in sorted(owners - {-1})[:3]]


def _among_imports(part: Part, original: Outline) -> list[int]:
    found = [i for i, text in enumerate(original.texts) if not original.widths[i] and imports(text)]
    if part.before is None and part.after is not None:
        if found:
            return [original.parent(found[0]) if original.closes(found[0]) else found[0]]
        return [] if original.texts[0].startswith(("#", "/", '"', "'", "package", "<")) else [0]
    if found and part.before and any(word in part.before.text for word in ("import", "include")):
        return [original.stop(found[-1])]
    return []


def _at_end_of_block(sides: Sides, part: Part, holder: Pair) -> list[int]:
    """After a marker in the block, and with no other in it to follow."""
    original, (header, old) = sides.original, holder
    assert part.before
    if part.after and not part.after.width <= sides.edit.widths[header] < part.before.width:
        return []
    if sides.edit.level(part.stop - 1) <= sides.edit.widths[header] + 0.5 and sides.edit.closes(
        part.stop - 1
    ):
        return []  # it closes the block itself, so that line has to be matched
    stop = original.stop(old)
    has_closer = stop - 1 > old and original.widths[stop - 1] == original.widths[old]
    return [stop - has_closer]


def _at_end_of_section(sides: Sides, part: Part) -> list[int]:
    """The end of the file, or of the `[section]` or `## Heading` that the edit showed last."""
    edit, original = sides.edit, sides.original
    shown = [index for index in range(part.start) if _SECTION.fullmatch(edit.texts[index])]
    if not shown or _SECTION.fullmatch(edit.texts[part.start]):
        return [len(original)]
    later = range(sides.old.find(sides.new[shown[-1]]) + 1, len(original))
    following = next((i for i in later if _SECTION.fullmatch(original.texts[i])), None)
    return [len(original) if following is None else original.lead(following)]
