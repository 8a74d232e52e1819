import json
import re
from pathlib import Path
from textwrap import dedent

import pytest

from skills.merge import MergeRefused, apply_code_edit

MARK = "# ... existing code ..."
NATURAL = Path(__file__).with_name("data") / "natural.jsonl"


def block(text):
    return dedent(text).removeprefix("\n")


def natural_cases():
    """Model-written and model-labelled. `expected: null` means that the edit is ambiguous."""
    return [json.loads(line) for line in NATURAL.read_text(encoding="utf-8").splitlines()]


def best_reading(original, edit, **options):
    return apply_code_edit(original, edit, assume=True, **options)


def merged_or_none(original, edit, assume=True):
    try:
        return apply_code_edit(original, edit, assume=assume)
    except MergeRefused:
        return None


async def offered(call, **arguments):
    """The `accept` value of an edit that must be offered and not written."""
    with pytest.raises(MergeRefused, match="Not written") as offer:
        await call("edit_snippet", **arguments)
    return re.search(r"accept: (\w+)", str(offer.value))[1]
