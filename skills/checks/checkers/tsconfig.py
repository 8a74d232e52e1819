"""The options of a tsconfig that say how code is found and read. No other reaches tsc."""

import posixpath
from collections.abc import Mapping
from typing import Any

from skills.code.syntax import loose_json
from skills.core.paging import Json
from skills.git.objects import decode

_TAKEN = {
    **dict.fromkeys(("strict", "strictNullChecks", "experimentalDecorators"), bool),
    **dict.fromkeys(("customConditions", "moduleSuffixes", "rootDirs", "types"), list),
    "baseUrl": str,
    "paths": dict,
}


def read_json(texts: Mapping[str, bytes], path: str) -> Json:
    try:
        data = loose_json(decode(texts.get(path, b"{}")))
    except (ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}


def options_of(texts: Mapping[str, bytes], config: str, depth: int = 0) -> Json:
    """With what it extends or refers to, and with paths that start at the top of the tree."""
    data, folder, options = read_json(texts, config), posixpath.dirname(config), dict[str, Any]()

    def placed(name: object, start: str = folder) -> str:
        return posixpath.normpath(posixpath.join(start, str(name)))

    referred = [one.get("path") for one in _listed(data.get("references")) if isinstance(one, dict)]
    beside = [one for one in referred if posixpath.dirname(placed(one)) == folder]
    for name in [*beside, *_listed(data.get("extends"))] if depth < 5 else ():
        if (parent := placed(name).removesuffix(".json") + ".json") in texts:
            options |= options_of(texts, parent, depth + 1)
        else:
            options["types"] = [name]  # what is not here may declare anything
    own = data.get("compilerOptions")
    own = (
        {k: v for k, v in own.items() if type(v) is _TAKEN.get(k)} if isinstance(own, dict) else {}
    )
    if "baseUrl" in own:
        own["baseUrl"] = placed(own["baseUrl"])
    if "rootDirs" in own:
        own["rootDirs"] = list(map(placed, own["rootDirs"]))
    start = own.get("baseUrl") or options.get("baseUrl") or folder
    if "paths" in own:
        own["paths"] = {
            pattern: [placed(one, start) for one in _listed(targets)]
            for pattern, targets in own["paths"].items()
        }
    return options | own


def for_tsc(options: Json) -> Json:
    """TypeScript 7 has no `baseUrl`, but a pattern does the same."""
    rest = {"*": [f"{options['baseUrl']}/*"]} if "baseUrl" in options else {}
    patterns = (rest | options.get("paths", {})).items()
    return {key: value for key, value in options.items() if key != "baseUrl"} | {
        "paths": {name: [f"./tree/{one}" for one in to] for name, to in patterns if to},
        "rootDirs": [f"./tree/{one}" for one in options.get("rootDirs", [])],
    }


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
