"""Markers: what stands for kept or removed code, on a line of its own or inside one."""

import re

from skills.merge.outcome import MergeRefused
from skills.merge.text.names import defines, name_of
from skills.merge.text.outline import Outline, bracket_depth, opens_block

PLAIN_MARKER = "// ... existing code ..."
_LONGEST = 200

_COMMENT = re.compile(
    r"""(?: \{\s*/\*+(.*?)\*+/\s*\} | /\*+(.*?)\*+/ | <!--(.*?)--> | \(\*(.*?)\*\) | \{\#(.*?)\#\}
          | \{\{!?-*(?:/\*)?(\s*\.\.\..*?)(?:\*/)?-*\}\} | <%\#(.*?)%> | \"\"\"(\s*\.\.\..*?)\"\"\"
          | (?://+|\#+(?![\[!\w])|--(?!\w)|;+|%+|'(?=\s)|\*(?=\s+\.\.\.)|REM\b)(.*) ),?""",
    re.VERBOSE,
)
_DOTS = r"(?:\.{3,}|…+|\. \. \.|。{3}|⋯+)"
_SAME = (
    r"(?:unchanged|untouched|unmodified|as (?:before|is|above)|as-is|the same|same as \w+|omitted"
    r"|elided|not shown|intact|no changes?)"
)
_KEPT = r"(?:existing|remaining|rest of|previous|original|unchanged|other|same)"
_CODE = (
    r"(?:code|file|class|function|method|component|import|implementation|logic|content|body|line"
    r"|field|propert(?:y|ie)|prop|member|test|case|style|rule|route|handler|config(?:uration)?"
    r"|setting|step|job|entr(?:y|ie)|item|definition|variable|attribute|option|module|script|markup"
    r"|jsx|html|dependenc(?:y|ie)|section|column|service|export|helper|constant|type)s?"
)
_FOREIGN = (
    r"保持不变|保持原样|不变|省略|(?:现有|原有|其他|其余|其它|已有|之前)的?(?:代码|方法|内容|逻辑|导入|配置)"
    r"|既存の|変更なし|そのまま|기존 ?코드|나머지|생략|остальной код|без изменений|существующий код"
    r"|c[oó]digo existente|resto d[eo]l? c[oó]digo|sin cambios|code existant|reste du code|inchangé"
    r"|bestehender code|restlicher code|unverändert"
)
_WORDS = r"(?:[\w`'/().,-]+ )"
_SAYS_KEPT = re.compile(
    r"(?:keep |leave )?(?:all )?(?:the |your )?"
    rf"(?:(?:existing|remaining|rest of|unchanged) {_WORDS}{{0,3}}?{_CODE}"
    rf"|{_KEPT} (?:code|methods))"
    rf"(?: (?:goes |go )?(?:here|above|below|follows?|continues))?"
    rf"|(?:(?:keep|leave|the|all|everything|rest|{_KEPT}|{_CODE}) {_WORDS}{{0,6}}?)?"
    rf"(?:(?:remains?|stays?|is|are) )?\(?{_SAME}(?: for brevity| here| below| above)?"
    rf"|{_WORDS}{{1,4}}(?:(?:remains?|stays?) {_SAME}|\(?unchanged|as before|omitted for brevity)"
    rf"|no changes? {_WORDS}{{0,3}}\w+|same|existing|snip|etc"
)
_MAY_SAY_KEPT = re.compile(
    r"(?:(?:keep|leave) )?(?:the |your )?(?:existing|remaining|rest of|unchanged) "
    rf"{_WORDS}{{0,4}}\w+"
    rf"|(?:other|previous|original) {_WORDS}?(?:\w+s|{_CODE})(?: (?:go )?here)?"
    rf"|{_WORDS}{{1,6}}(?:(?:stays?|remains?) as .*"
    rf"|(?:(?:is|are|stays?|remains?) )?\(?(?:unchanged|untouched|as before)(?: \w+)?"
    rf"|(?:stays?|remains?) the same.*)"
)
_HINTS_KEPT = re.compile(rf"\b(?:{_SAME}|{_KEPT}|keep|continues?|here|more)\b|{_FOREIGN}")
_SAYS_KEPT_ABROAD = re.compile(_FOREIGN)
_LEADING_DOTS = re.compile(rf"[\[(<]?\s*{_DOTS}")
_SPREAD = re.compile(r"\.\.\.(?:[\w$.]*\w(?:[,:(;]|\s*[)}\]])|[(\[{].*[,;?])")
_GLUED = re.compile(r"\.\.\.[a-z].*\s.*\s.*[^.]")
_TRAILING_DOTS = re.compile(rf"{_DOTS}\s*[\])>]?$")
_BARE = re.compile(
    rf"[\[({{<]?\s*{_DOTS}\s*[\])}}>]?,?|[\[(<]?{_DOTS}\s*[^\W\d][^=;{{}}]*{_DOTS}[\])>]?"
    rf"|{_DOTS} \(?(?:{_KEPT}|keep) [\w ]+\)?|[\[(<]{_KEPT} (?:\w+ ){{0,3}}{_CODE}[\w ]*[\])>]"
)
_REMOVAL = re.compile(
    r"(?:\w+: )?(?:remov(?:e|ed|ing)|delet(?:e|ed|ing)|drop(?:ped)?|moved)\b"
    r"|.*\b(?:removed|deleted|dropped|moved (?:to|above|below|up|down))\b|.*(?:删除|移除|削除)"
)
_POINTING_REMOVAL = re.compile(
    r"(?i)(?://|#|/\*|<!--|--)[\s<←-]*(?:remove|delete)d?"
    r"(?: (?:this|these|the following|the next)"
    r"(?: (?:line|block|function|method|import)s?)?| code)?"
    r"[\s:!.]*(?:\*/\}?|-->)?$"
)

_CANDIDATE = re.compile(
    r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`
    | \[\.\.\.\][\w*\[] | \bcatch\s*\(\s*\.\.\.\s*\)  # code: Go's array type, C++'s catch-all
    | (?P<comment> \{/\*.*?\*/\} | /\*.*?\*/ | <!--.*?-->
        | (?://|\#)\s*\.\.\.[\w ]+\.\.\. | (?://|\#\s).* )
    | (?P<dots> (?<=[({\[])\s*\.\.\.(?:[\w ]+\.\.\.)?\s*(?=[)}\]]) | (?<=:)\s*\.\.\.$ )""",
    re.VERBOSE,
)


def comment_body(text: str) -> str | None:
    """The words of a line that is one comment and nothing else."""
    may_be = len(text) <= _LONGEST and (not text[:1].isalpha() or text.startswith("REM"))
    match = _COMMENT.fullmatch(text) if may_be else None
    return match[match.lastindex or 0].strip().lower() if match else None


def is_marker(text: str) -> bool:
    """Whether this line reads as "the code here stays"."""
    body = comment_body(text)
    if body is None:
        return len(text) <= _LONGEST and _BARE.fullmatch(text) is not None
    words = body.strip(".…()[]<>-=* ")
    if _REMOVAL.match(words) and not _HINTS_KEPT.search(words.replace("here", "")):
        return False
    if _LEADING_DOTS.match(body):
        return not _SPREAD.match(body) and (
            not _GLUED.fullmatch(body) or bool(_HINTS_KEPT.search(body))
        )
    if _TRAILING_DOTS.search(body) and len(words.split()) <= 6 and _HINTS_KEPT.search(words):
        return True
    if len(words) <= 30 and _SAYS_KEPT_ABROAD.search(words):
        return True
    return _SAYS_KEPT.fullmatch(words) is not None


def may_be_marker(text: str) -> bool:
    """Whether a comment reads as a marker, though people also write such comments to keep."""
    body = comment_body(text)
    return body is not None and _MAY_SAY_KEPT.fullmatch(body.strip(".()[]<>: ")) is not None


def is_inline_marker(comment: str) -> bool:
    """After code, `// unchanged` is a remark on that line. Only dots stand for more."""
    body = comment_body(comment) or ""
    if not _LEADING_DOTS.match(body):
        return False
    return bool(_TRAILING_DOTS.search(body) or _HINTS_KEPT.search(body)) and is_marker(comment)


def hints_at_kept_code(text: str) -> bool:
    """Whether a comment could be a marker in words that `is_marker` does not know."""
    body = comment_body(text)
    return body is not None and bool(_HINTS_KEPT.search(body) or _TRAILING_DOTS.search(body))


def is_removal_note(text: str) -> bool:
    body = comment_body(text)
    return body is not None and _REMOVAL.match(body.strip(".…()[]<>-=* ")) is not None


def points_at_removal(text: str) -> bool:
    """Whether the line ends in a comment such as `// remove this line`."""
    return _POINTING_REMOVAL.search(text[-_LONGEST:]) is not None


def expand(line: str, original: Outline) -> list[str]:
    """The line with what its markers stand for filled in, or with them on lines of their own."""
    text = line.strip()
    found = [
        match
        for match in _CANDIDATE.finditer(text)
        if match["dots"] or (match["comment"] and is_inline_marker(match["comment"]))
    ]
    if not found or not text[: found[0].start()].strip():
        return [line]
    indent = line[: len(line) - len(line.lstrip())]
    before, after = text[: found[0].start()].rstrip(), text[found[-1].end() :].strip()
    twins = _twins(before, original)
    worded = any(re.search(r"\w", match[0]) for match in found)
    if not worded and not _elided_by_dots(before, twins, original):
        return [line]
    ends_early = any(bracket_depth([original.texts[twin]]) > 0 for twin in twins)
    if len(twins) == 1 and (filled := _filled(text, found, original.texts[twins[0]])):
        old = original.texts[twins[0]]
        return [indent + (old if "".join(filled.split()) == "".join(old.split()) else filled)]
    if len(found) == 1 and (not after or ends_early or before.endswith(("{", ">"))):
        inner = " " * original.unit if opens_block(before) or after else ""
        return [
            indent + before,
            indent + inner + PLAIN_MARKER,
            *([indent + after] if after else []),
        ]
    raise MergeRefused(
        f"The marker inside `{text[:120]}` matches no single line. Write that line out in full."
    )


def _twins(before: str, original: Outline) -> list[int]:
    """The original's lines that begin as this one does, or else define the same name."""
    start = "".join(before.split())
    near = [index for index, text in enumerate(original.texts) if text[0] == start[0]]
    twins = [index for index in near if "".join(original.texts[index].split()).startswith(start)]
    name = name_of(before)
    if twins or not name:
        return twins
    return [index for index in near if name_of(original.texts[index]) == name]


def _elided_by_dots(before: str, twins: list[int], original: Outline) -> bool:
    """Bare dots are code in a stub or a variadic call, unless the original has more there."""
    if not twins or any("..." in original.texts[twin] for twin in twins):
        return False
    header = original.texts[twins[0]]
    if original.texts[twins[0] + 1 : twins[0] + 2] == ["..."]:
        return False
    return len(twins) == 1 and (defines(header) or header.startswith(before))


def _filled(text: str, found: list[re.Match[str]], old: str) -> str | None:
    """Copy into each marker what follows the same word and sign in the old line."""
    parts, done, at = [], 0, 0
    for match in found:
        literal = text[done : match.start()]
        lead = re.search(r"\w*\W*$", literal.rstrip()[-80:])
        assert lead
        place = re.compile(r"\s*".join(map(re.escape, lead[0].split()))).search(old, at)
        if not place:
            return None
        follower = text[match.end() :].lstrip()[:1]
        at = _value_stop(old, place.end(), follower)
        value = old[place.end() : at]
        if not value.strip() and at == len(old):
            return None
        parts += [literal, value.strip()]
        done = match.end()
    return "".join([*parts, text[done:]])


def _value_stop(old: str, start: int, follower: str) -> int:
    depth = 0
    for token in re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\S""").finditer(old, start):
        if depth == 0 and token[0] in (follower, ")", "]", "}"):
            return token.start()
        depth += (token[0] in "([{") - (token[0] in ")]}")
    return len(old)
