"""Finding credentials in text, and masking them before it leaves this machine."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from string import ascii_letters, digits
from typing import Any, NamedTuple, TypeVar, cast

from skills.core.paging import to_json
from skills.errors import NotAllowed

T = TypeVar("T")

_SHORTEST = 20
_TOKENS = {
    "github-token": r"gh[pousr]_[A-Za-z0-9]{20,}|ghs_\d+_[\w.-]{30,}|github_pat_\w{22,}",
    "gitlab-token": r"gl(?:pat|dt|rt|ptt)-[\w-]{20,}(?:\.\w+)*",
    "aws-key": r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "google-key": r"AIza[\w-]{35}(?![\w-])|GOCSPX-[\w-]{28}|ya29\.[\w.-]{50,}",
    "anthropic-key": r"sk-ant-[\w-]{20,}",
    "openai-key": r"sk-(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}",
    "stripe-key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}",
    "slack-token": r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{14,}",
    "npm-token": r"npm_[A-Za-z0-9]{36,}",
    "pypi-token": r"pypi-Ag[\w-]{40,}",
    "sendgrid-key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "huggingface-token": r"hf_[A-Za-z0-9]{34,}",
    "groq-key": r"gsk_[A-Za-z0-9]{48,}",
    "docker-token": r"dckr_pat_[\w-]{27,}",
    "digitalocean-token": r"do[opr]_v1_[a-f0-9]{64}",
    "shopify-token": r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}",
    "vault-token": r"hv[sb]\.[\w-]{80,}",
    "age-key": r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "jwt": r"eyJ[\w-]{8,500}+\.eyJ[\w-]{8,}+\.[\w-]{16,}",
}
# Known by the text before them. Each pattern starts with a literal, which makes it quick.
_LABELLED = (
    ("slack-webhook", r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})"),
    ("aws-secret", r"""_ACCESS_KEY[\\"' ]*[=:][\\"' ]*([A-Za-z0-9/+]{40})(?![\w/+])"""),
    ("aws-secret", r"""_access_key[\\"' ]*[=:][\\"' ]*([A-Za-z0-9/+]{40})(?![\w/+])"""),
    ("private-key", r" @@ ([A-Za-z0-9+/]{64,76})\r?\n"),  # git took a key's line for a heading
    ("azure-key", r"AccountKey=([A-Za-z0-9/+]{86}==)"),
    ("password", r"://[\w.%+-]{0,99}+:((?=[^@:/\s]{0,200}\d)[\w.~!%^&*+=-]{10,200}+)@"),
)
_IN_TOKEN = bytes(chr(byte) in f"{ascii_letters}{digits}_.-" for byte in range(256))

PRIVATE_KEY = "PRIVATE KEY"
KEY_LINE = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9][A-Za-z0-9+/]{58,}=*")
_KEY_START = r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(\r?\n)?"
# Between a key's lines may stand quotes, escapes, a diff's signs and line numbers.
_NEXT_LINE = (
    r"""(?:\\+[nr]|\W|(?<=\s)\d+(?=\s)|b(?=["'])|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*)"""
    r"""{1,200}+([A-Za-z0-9][A-Za-z0-9+/=]*+)(?=(["',;+ \r]*(?:\n|\\+[nr]|-----|\Z))?)"""
)
_KEY_FILE = (
    r"(?i)(?:id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|[._]netrc|\.pgpass|\.git-credentials"
    r"|\.htpasswd|[^/]*\.(?:pem|key|p8|p12|pfx|jks|keystore|ppk))(?:\.(?:bak|old|orig)|~)?$"
)
_ENV_FILE = (
    r"(?i)(?:\.env(?:[._~-][^/]*)?|[^/]+\.env|\.envrc|\.flaskenv|\.dev\.vars|\.npmrc"
    r"|\.pypirc)$"
)
_TEMPLATE = r"(?i)(?:example|sample|template)[^/]*$|\.(?:dist|[cm]?[jt]s|py|md)$"
_SETTING = r"[\s#\ufeff]*(?:export\s+)?(?:[A-Z_][A-Z0-9_]*\s*=|[A-Za-z_][\w.-]*\s*=(?!=*\s*$))\s*"
_MASK = r"\[masked:([a-z*-]+)\]"
_ALLOWED = r"gitleaks:allow|pragma: allowlist secret|trufflehog:ignore|premerge: ?allow"
_CREDENTIAL = (
    r"(?<=://)[^/\s@]+(?=@)"
    r"|\b(?:gh[pousr]_|github_pat_)[\w.-]{8,}"
    r"|\bsk-[\w-]{16,}"
    r"|(?:(?<=Bearer )|(?<=Basic ))[\w.~+/=-]{16,}"
)


class Secret(NamedTuple):
    kind: str
    line: int
    """From 1. A private key is one secret, at its first line."""
    column: int
    allowed: bool
    """Its line has an allow comment, or it is plainly an example. It is masked all the same."""


class Verbatim(str):
    """The caller's own text on its way back, where a mask would destroy what they sent."""


class _Span(NamedTuple):
    start: int
    end: int
    kind: str
    continued: bool = False


def find_secrets(text: str) -> list[Secret]:
    """The text in a known credential format, in order."""
    found, line, counted = [], 1, 0
    for start, end, kind, continued in _spans(text):
        if continued:
            continue
        line, counted = line + text.count("\n", counted, start), start
        first = text.rfind("\n", 0, start) + 1
        opening = text.rfind("-----BEGIN", 0, start) if kind == "private-key" else start
        above = text[max(opening - 400, 0) : opening].split("\n")[-1 - (opening < first) :]
        around = "".join(above) + text[opening : end + 400].partition("\n")[0]
        example = re.search(r"EXAMPLE|(?i:x{8})", text[start:end])
        found.append(
            Secret(kind, line, start - first + 1, bool(example or re.search(_ALLOWED, around)))
        )
    return found


def is_patch(path: str) -> bool:
    return path.endswith((".diff", ".patch", ".rej"))


def secret_file(path: str) -> str | None:
    """`key-file` or `env-file`, if a file of this name is there to hold credentials."""
    folder, _, name = path.replace("\\", "/").rpartition("/")
    if re.match(_KEY_FILE, name):
        return "key-file"
    is_env = re.match(_ENV_FILE, name) or (name == "credentials" and folder.endswith(".aws"))
    return "env-file" if is_env and not re.search(_TEMPLATE, name) else None


def mask(text: str, path: str = "") -> str:
    """With `[masked:KIND]` for each secret. Lines stay where they are.

    Give `path` where the text is whole lines of that file: of a key or environment file only
    the names of the settings are left, also where the file is a patch to one. Without it the text
    never grows, so a page stays a page.
    """
    if path and (file := secret_file(path)):
        return re.sub(r"[^\r\n]+", lambda line: _masked_line(line[0], file), text)
    text, parts, at = _mask_patches(text, 0) if path else text, [], 0
    for start, end, kind, _ in _spans(text):
        fitting = (one for one in (f"[masked:{kind}]", "[masked:*]") if len(one) <= end - start)
        parts += [text[at:start], next(fitting, "*" * (end - start))]
        at = end
    return "".join([*parts, text[at:]]) if parts else text


def mask_diff(diff: str, path: str, parents: int = 1) -> str:
    """The same for one file's diff, whose hunks may begin anywhere in a key."""
    start = found.start() if (found := re.search(r"(?m)^@@", diff)) else len(diff)
    hunks = diff[start:]
    if secret_file(path):
        hunks = _mask_hunks(hunks, path, parents)
    elif PRIVATE_KEY in hunks:
        hunks = KEY_LINE.sub("[masked:private-key]", mask(hunks))
    hunks = _mask_patches(hunks, parents)
    # A removed secret must not look like the one that replaces it.
    told_apart = r"(?m)^-.*\[masked:.*"
    hunks = re.sub(told_apart, lambda old: old[0].replace("[masked:", "[masked:old-"), mask(hunks))
    return diff[:start] + hunks


def mask_all(value: T) -> T:
    """The same for every string in a JSON value."""
    if isinstance(value, str) or _holds_secret(to_json(value)):
        return cast(T, _mask_strings(value))
    return value


def masks_in(value: object) -> list[str]:
    """The kinds that are masked in a text or a JSON value."""
    text = value if isinstance(value, str) else to_json(value).decode()
    kinds = re.findall(_MASK, text) if "[masked:" in text else []
    return sorted({kind.removeprefix("old-").replace("*", "secret") for kind in kinds})


def refuse_masks(new: str, old: str = "") -> None:
    """For whatever writes a caller's text: a mask must never take the place of its secret."""
    for found in re.finditer(_MASK, new):
        if found[0] not in old or new.count(found[0]) > old.count(found[0]):
            raise NotAllowed(
                f"{found[0]} stands for a secret that was not shown, so it cannot be written. "
                "Nothing was changed. Leave that line out, and edit the lines around it."
            )


def redact(text: str, *secrets: str | None) -> str:
    """For errors and logs: hide these secrets, and anything at all like a credential."""
    for secret in secrets:
        if secret and len(secret) >= 6:
            text = text.replace(secret, "***")
    return mask(re.sub(_CREDENTIAL, "***", text))


@lru_cache(maxsize=2)
def _holds_secret(json: bytes) -> bool:
    """Each page of a result asks this of the whole."""
    return bool(_spans(json.decode()))


def _mask_strings(value: Any) -> Any:
    if isinstance(value, str):
        return value if isinstance(value, Verbatim) else mask(value)
    if isinstance(value, dict):
        return {key: _mask_strings(inner) for key, inner in value.items()}
    return list(map(_mask_strings, value)) if isinstance(value, list | tuple) else value


def _mask_hunks(hunks: str, path: str, signs: int) -> str:
    line = rf"(?m)^([-+ ]?@+ [^@\n]*@+|[-+ ]{{{signs}}})(.*)"
    return re.sub(line, lambda found: found[1] + mask(found[2], path), hunks)


def _mask_patches(text: str, signs: int) -> str:
    """In a file that is itself a diff. Each of its lines has `signs` columns before it."""

    def masked(found: re.Match[str]) -> str:
        names = (name.partition("\t")[0].strip('"\r') for name in found.group(2, 3))
        path = next(filter(secret_file, names), None)
        return found[1] + _mask_hunks(found[4], path, signs + 1) if path else found[0]

    lead = rf"[-+ ]{{{signs}}}"
    lines = rf"(?:{lead}(?!--- .*\n{lead}\+\+\+ )(?:[-+ @\\].*\n?|\r?\n))*+"
    section = rf"(?m)^({lead}--- (.*)\n{lead}\+\+\+ (.*)\n)({lines})"
    return re.sub(section, masked, text) if "+++ " in text else text


def _masked_line(line: str, kind: str) -> str:
    if line.isspace() or re.fullmatch(r"-----(?:BEGIN|END) [A-Z0-9 ]+-----", line):
        return line
    name = found[0] if kind == "env-file" and (found := re.match(_SETTING, line)) else ""
    return line if name == line else f"{name}[masked:{kind}]"


def _spans(text: str) -> list[_Span]:
    labelled = (
        _Span(*found.span(1), kind)
        for kind, pattern in _LABELLED
        for found in re.finditer(pattern, text)
    )
    apart: list[_Span] = []
    for span in sorted([*_tokens(text), *_private_keys(text), *labelled]):
        if not apart or span.start >= apart[-1].end:
            apart.append(span)
    return apart


@cache
def _token_pattern() -> re.Pattern[str]:
    formats = "|".join(f"({pattern})" for pattern in _TOKENS.values())
    return re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%3[AD]))(?:{formats})", re.ASCII)


def _tokens(text: str) -> Iterator[_Span]:
    """Only long words are tried, which is many times quicker than trying every character."""
    words, end = text.encode("ascii", "replace").translate(_IN_TOKEN) + b"\0", 0
    while (start := words.find(b"\1" * _SHORTEST, end)) >= 0:
        end = words.find(b"\0", start)
        for found in _token_pattern().finditer(text, start, end):
            yield _Span(*found.span(), list(_TOKENS)[(found.lastindex or 1) - 1])


def _private_keys(text: str) -> Iterator[_Span]:
    """Each line of a key's body. Code that only names the first line has none."""
    for start in re.finditer(_KEY_START, text) if PRIVATE_KEY in text else ():
        at, begun = start.end() - len(start[1] or ""), False
        while line := re.compile(_NEXT_LINE).match(text, at):
            if len(line[1]) < 32 and not (line[2] is not None and (begun or start[1])):
                break
            yield _Span(*line.span(1), "private-key", begun)
            at, begun = line.end(), True
