"""The source files of one family of languages in one tree, parsed as they are needed."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from posixpath import dirname

from skills.checks.references.dialects import dialect_of
from skills.checks.references.source_file import SourceFile

_WORD_BYTES = bytes(
    byte if chr(byte).isalnum() or byte in b"_$" or byte > 127 else 32 for byte in range(256)
)
_INCLUDE = re.compile(r'#include [<"](\w+)/')
_SYSTEM_FOLDERS = {"sys", "netinet", "arpa", "net", "linux"}
_FEW_NAMES = 24
_DECLARING = re.compile(
    r"(?:\b(?:class|struct|interface|enum|trait|record|object|module|union|fun|function|define|"
    r"type|typealias|using|va[lr]|const)|^\}|^\w[^=(]*)[\s*&]+$|^\s*$"
)
_NAMING_ANOTHER = re.compile(
    r"^(?:import|use|package) |(?:\b(?:extends|implements|throws)| :)\s[^{;>]*$"
)

Parsed = dict[tuple[str, str], SourceFile]


class Codebase:
    def __init__(self, texts: Mapping[str, str], parsed: Parsed, renamed: Mapping[str, str]):
        """`parsed` is shared between trees. `renamed` gives this tree's path for another's."""
        self.texts = texts
        self.sources = [path for path in texts if dialect_of(path)]
        self.in_question: set[str] = set()
        """Names for which a look at lines is not sure enough."""
        self._parsed, self._renamed = parsed, renamed
        self._holding: dict[str, list[str]] = {}
        self._declaring: dict[str, list[SourceFile]] = {}

    def file(self, path: str) -> SourceFile:
        key = (path, self.texts[path])
        if key not in self._parsed:
            self._parsed[key] = SourceFile(*key)
        return self._parsed[key]

    def version_of(self, file: SourceFile) -> SourceFile:
        """This tree's version of a file from either tree. The file itself if there is none."""
        path = self._renamed.get(file.path, file.path)
        return self.file(path) if path in self.texts else file

    @cached_property
    def folders(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.sources:
            found.setdefault(dirname(path), []).append(path)
        return found

    @cached_property
    def library_headers(self) -> set[str]:
        """The libraries whose C headers are included, such as `gtest` for `gtest/gtest.h`."""
        own = {part for folder in self.folders for part in folder.split("/")}
        found = {name for path in self.sources for name in _INCLUDE.findall(self.texts[path])}
        return found - own - _SYSTEM_FOLDERS

    def index(self, names: Iterable[str]) -> None:
        """Prepare `holding` for many names in one pass."""
        wanted = {name.encode(): name for name in names if re.fullmatch(r"[\w$]+", name)}
        if len(wanted) <= _FEW_NAMES:
            return
        self._holding.update((name, []) for name in wanted.values())
        for path in self.sources:
            for word in wanted.keys() & self.texts[path].encode().translate(_WORD_BYTES).split():
                self._holding[wanted[word]].append(path)

    def holding(self, name: str) -> list[str]:
        """The paths whose text has this word anywhere."""
        if name not in self._holding:
            texts, word = self.texts, word_pattern(name)
            found = [path for path in self.sources if name in texts[path]]
            self._holding[name] = [path for path in found if word.search(texts[path])]
        return self._holding[name]

    def declaring(self, name: str) -> list[SourceFile]:
        """The files that may define this name outside a function, to judge by its lines."""
        if name not in self._declaring:
            word, unsure = word_pattern(name), name in self.in_question
            self._declaring[name] = [
                self.file(path)
                for path in self.holding(name)
                # In Java only types are at the top of a file, and each follows its keyword.
                if (unsure and not path.endswith(".java")) or _declares(self.texts[path], word)
            ]
        return self._declaring[name]


def word_pattern(name: str) -> re.Pattern[str]:
    """The name comes first so that the search can skip ahead to it."""
    escaped = re.escape(name)
    return re.compile(rf"{escaped}(?<!\w{escaped})(?!\w)")


def _declares(text: str, word: re.Pattern[str]) -> bool:
    for found in word.finditer(text):
        lead = text[text.rfind("\n", 0, found.start()) + 1 : found.start()][-200:]
        if _DECLARING.search(lead) and not _NAMING_ANOTHER.search(lead):
            if lead.strip() or not lead or re.match(r" *[=,\n]", text[found.end() :][:8]):
                return True
        elif re.search(r"\b(fun|va[lr]|delegate|enum|typedef)\b", lead):
            return True
    return False
