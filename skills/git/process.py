"""The one doorway to git: no shell, no prompt, a time limit, and nothing left running."""

import asyncio
import contextlib
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from skills.core.secrets import redact
from skills.core.workers import in_thread
from skills.errors import SkillError

READ_SECONDS = 60
SLOW_SECONDS = 600
"""For commands that use the network or run hooks."""
_INSIST_SECONDS = 3

_SETTINGS = (
    *(f"color.{part}=never" for part in ("ui", "advice", "diff", "push", "remote", "transport")),
    "core.quotePath=false",
    "diff.suppressBlankEmpty=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
)
_OPTIONS = ["--no-pager", *(word for setting in _SETTINGS for word in ("-c", setting))]
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GIT_EDITOR": "true",
    "GIT_MERGE_AUTOEDIT": "no",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_DIFF_OPTS": "",
    **{f"GIT_{kind}_PATHSPECS": "0" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")},
}

DIFF_FLAGS = (
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
    "--find-renames",
    "--diff-algorithm=myers",
    "--indent-heuristic",
    "--inter-hunk-context=0",
    "--submodule=short",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    f"-O{os.devnull}",
)
"""Make a diff independent of the user's display settings. For a patch, add `--unified=3`."""


@dataclass(frozen=True)
class Output:
    code: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        """Stdout without its last newline. Paths that are not UTF-8 survive a trip back to git."""
        return self.stdout.decode(errors="surrogateescape").removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """Stdout of a `-z` command."""
        return self.stdout.decode(errors="surrogateescape").split("\0")[:-1]


class GitError(SkillError):
    """Git exited with a code that the caller did not expect."""

    def __init__(self, message: str, output: Output | None = None) -> None:
        super().__init__(message)
        self.output = output or Output(-1, b"", message)


class TooMuchOutput(SkillError):
    """Git wrote more than `max_bytes` and was stopped."""


def literal(path: str) -> str:
    """A pathspec that matches this path alone, whatever characters it has."""
    return f":(literal){path}"


async def run_git(
    cwd: Path,
    args: Sequence[str],
    *,
    ok: Collection[int] | None = (0,),
    stdin: bytes | None = None,
    env: Mapping[str, str] | None = None,
    seconds: float = READ_SECONDS,
    into: IO[bytes] | None = None,
    max_bytes: int | None = None,
) -> Output:
    """Run git. `ok=None` accepts any exit code. With `into`, stdout goes there, not to memory."""
    if any("\0" in arg for arg in args):
        raise SkillError("An argument contains a NUL character, which git cannot take.")
    command = _Command(cwd, args, env or {})
    running = in_thread(command.run, stdin, into, max_bytes)
    try:
        await asyncio.wait([running], timeout=seconds)
    finally:
        timed_out = not running.done()
        if timed_out:
            command.stop()
            try:  # or our caller could exit, or free the repository, while git still runs
                await asyncio.wait([running], timeout=_INSIST_SECONDS + 1)
            finally:
                running.cancel()
    verb = next((arg for arg in args if not arg.startswith("-") and "=" not in arg), "")
    if timed_out:
        raise GitError(f"git {verb} was stopped after {seconds:g} s.")
    output = running.result()
    if ok is not None and output.code not in ok:
        said = output.stderr or redact(output.text)
        raise GitError(f"git {verb} failed: {said}", output)
    return output


def run_git_now(cwd: Path, *args: str, env: Mapping[str, str]) -> Output:
    """For the rare quick question from code that cannot await. Any exit code is returned."""
    return _Command(cwd, args, env).run(None, None, None)


class _Command:
    """One git process: run in a thread, stopped from the event loop."""

    def __init__(self, cwd: Path, args: Sequence[str], env: Mapping[str, str]) -> None:
        self._cwd, self._args, self._env = cwd, args, env
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def run(self, stdin: bytes | None, into: IO[bytes] | None, max_bytes: int | None) -> Output:
        handle = self._start(piped=stdin is not None)  # ends the process when dropped
        process = self._process = handle.proc
        if self._stopped:
            self.stop()
        if into is None and max_bytes is None:
            stdout, stderr = process.communicate(stdin)
        else:
            stdout, stderr = self._stream(process, stdin, into, max_bytes)
        said = stderr.decode(errors="replace").strip()
        return Output(process.wait(), stdout, said and redact(said, *_inherited_secrets()))

    def _start(self, *, piped: bool) -> Any:
        if not os.access(self._cwd, os.X_OK):  # GitPython would run in our own directory instead
            raise SkillError(f"Cannot enter {self._cwd}.")
        try:
            import git

            # GitPython sets LANGUAGE=C for English messages. Its LC_ALL=C would reach hooks too.
            env = {**_ENVIRONMENT, "LC_ALL": os.environ.get("LC_ALL", ""), **self._env}
            return git.Git(self._cwd).execute(
                [git.Git.GIT_PYTHON_GIT_EXECUTABLE, *_OPTIONS, *self._args],
                istream=subprocess.PIPE if piped else None,
                as_process=True,
                env=env,
                start_new_session=True,  # no terminal for ssh or gpg to ask on
            )
        except ImportError:
            raise SkillError("git was not found. Install it and put it on PATH.") from None

    def _stream(
        self, process: Any, stdin: bytes | None, into: IO[bytes] | None, max_bytes: int | None
    ) -> tuple[bytes, bytes]:
        stdout, process.stdout = process.stdout, None
        errors: list[bytes] = []
        sides = threading.Thread(target=lambda: errors.append(process.communicate(stdin)[1]))
        sides.start()
        blocks: list[bytes] = []
        write, size = into.write if into else blocks.append, 0
        try:
            while block := stdout.read1(1 << 20):
                size += len(block)
                if max_bytes is not None and size > max_bytes:
                    raise TooMuchOutput(f"git's output is over the limit of {max_bytes:,} bytes.")
                write(block)
        except BaseException:
            self.stop()
            raise
        finally:
            stdout.close()
            sides.join()
        return b"".join(blocks), errors[0]

    def stop(self) -> None:
        self._stopped = True
        if self._process is not None:
            end_tree(self._process.pid)


def end_tree(pid: int) -> None:
    """End a session's leader and all it started. Ask first, so that lock files are removed."""
    if sys.platform == "win32":
        # The git on PATH is a launcher: ending it alone leaves the real one, and its hooks.
        taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        command = [str(taskkill), "/T", "/F", "/PID", str(pid)]
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return
    _signal_group(pid, signal.SIGTERM)
    insist = threading.Timer(_INSIST_SECONDS, _signal_group, (pid, signal.SIGKILL))
    insist.daemon = True
    insist.start()


def _inherited_secrets() -> list[str]:
    """Hooks get our environment, and git passes on whatever they print."""
    ours = r"GITHUB_TOKEN|PREMERGE_\w*(?:TOKEN|KEY|SECRET)"
    return [value for name, value in os.environ.items() if re.fullmatch(ours, name)]


def _signal_group(pid: int, number: int) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, number)


def excluding(paths: Iterable[str]) -> list[str]:
    return [f":(exclude,literal){path}" for path in paths]


def nul_list(paths: Iterable[str]) -> bytes:
    """Input for a command that takes `-z --stdin`."""
    return "".join(f"{path}\0" for path in paths).encode(errors="surrogateescape")


def said(*outputs: Output) -> str:
    """All that git printed, without its hints and redrawn progress lines."""
    parts = (part for output in outputs for part in (output.stderr, redact(output.text)))
    lines = (
        line.rstrip().rpartition("\r")[2].removeprefix("\x1b[K")
        for line in "\n".join(parts).split("\n")
    )
    return "\n".join(line for line in lines if line and not line.startswith("hint:"))
