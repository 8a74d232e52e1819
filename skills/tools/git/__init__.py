"""The `git` toolset."""

from skills.registry import AnySkill
from skills.tools.git.branching import git_merge, git_switch, resolve_conflict
from skills.tools.git.committing import git_add, git_commit, git_reset, git_restore, git_undo
from skills.tools.git.reading import git_branches, git_diff, git_log, git_status
from skills.tools.git.remotes import git_fetch, git_pull, git_push
from skills.tools.git.worktrees import (
    git_worktree_add,
    git_worktree_list,
    git_worktree_prune,
    git_worktree_remove,
)

SKILLS: list[AnySkill] = [
    git_status,
    git_branches,
    git_log,
    git_diff,
    git_add,
    git_commit,
    git_switch,
    git_merge,
    resolve_conflict,
    git_fetch,
    git_pull,
    git_push,
    git_reset,
    git_restore,
    git_worktree_list,
    git_worktree_add,
    git_worktree_remove,
    git_worktree_prune,
    git_undo,
]
