"""Keeping credentials out of errors and logs."""

import re

_CREDENTIAL = re.compile(
    r"(?<=://)[^/\s@]+(?=@)"
    r"|\b(?:gh[pousr]_|github_pat_)[\w.-]{8,}"
    r"|\bsk-[\w-]{16,}"
    r"|(?:(?<=Bearer )|(?<=Basic ))[\w.~+/=-]{16,}"
)


def redact(text: str, *secrets: str | None) -> str:
    """Hide these secrets, and anything shaped like a credential."""
    for secret in secrets:
        if secret and len(secret) >= 6:
            text = text.replace(secret, "***")
    return _CREDENTIAL.sub("***", text)
