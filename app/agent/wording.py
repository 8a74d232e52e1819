"""Skills word their errors for a model. A person has commands, and git."""

import re

_FOR_PEOPLE = {
    "pass repo_path as OWNER/REPO": "name a pull request as OWNER/REPO#N",
    "Pass repo_path as one of": "Start premerge in one of",
    "use repo_path": "start premerge in it",
    "git_fetch with deepen=true": "`git fetch --unshallow`",
    "git_fetch that branch first": "run `git fetch origin BASE:refs/remotes/origin/BASE` first",
    "git_merge with action continue; or abort": "go on with git's --continue, or its --abort",
    "git_switch with create": "`git switch -c`",
    "resolve_conflict": "editing the files",
    "git_undo with undo_id": "/undo",
    "pass undo_id": "run /undo",
    "git_undo": "/undo",
    "change_map": "/changes",
    "check_conflicts": "/conflicts",
    "check_merge": "/check",
    "list_chunks": "/diff",
    "load_diff": "/diff",
    "show_merge_diff": "/compare",
    "git_branches": "`git branch -a`",
    **{
        f"git_{verb}": f"`git {verb}`"
        for verb in "add commit diff fetch log merge pull push reset restore status switch".split()  # noqa: SIM905
    },
}
_NAMES = re.compile(rf"(?<![\w/'\"`.-])(?:{'|'.join(map(re.escape, _FOR_PEOPLE))})(?![\w/]|\.\w)")


def for_people(message: str) -> str:
    return _NAMES.sub(lambda found: _FOR_PEOPLE[found[0]], message)
