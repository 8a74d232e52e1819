"""Keeps a runner going beside the server, for as long as an App is configured.

The runner is a process of its own so that no job can delay an acknowledgement or a chat.
"""

import asyncio
import contextlib
import logging
import os
import time

from app.settings import SETTINGS_FILE, Settings, load_settings
from app.store import database_url
from skills.core.workers import python_command
from skills.errors import SkillError

log = logging.getLogger("premerge.app")

_CHECK_SECONDS = 0.5
_LONGEST_PAUSE = 15


class Supervisor:
    def __init__(self, settings: Settings, module: str) -> None:
        """`module` is the runner's."""
        self._module = module
        self._settings = settings
        self._stamp = self._file_stamp()
        # Whatever the file says later, the runner must read the inbox that this server writes.
        self._pinned = {
            "PREMERGE_HOME": str(settings.home),
            "PREMERGE_DATABASE_URL": database_url(settings),
        }
        self._runner: asyncio.subprocess.Process | None = None

    def settings(self) -> Settings:
        """Read again when the file changes, so that `premerge setup` needs no restart."""
        if (stamp := self._file_stamp()) != self._stamp:
            self._stamp = stamp
            try:
                self._settings = load_settings(home=self._settings.home)
            except (SkillError, OSError) as error:
                log.error("settings not read again", extra={"cause": error})
        return self._settings

    def _file_stamp(self) -> tuple[int, int, int] | None:
        with contextlib.suppress(OSError):
            status = (self._settings.home / SETTINGS_FILE).stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return None

    def _credentials(self) -> object:
        settings = self.settings()
        given = settings.app_id, settings.app_private_key
        return given if all(given) else None

    def wake(self) -> None:
        """Tell the runner that the inbox has something."""
        if self._runner and self._runner.stdin and not self._runner.stdin.is_closing():
            self._runner.stdin.write(b".")
        elif not self._credentials():
            log.warning("jobs wait until PREMERGE_APP_ID and PREMERGE_APP_PRIVATE_KEY are set")

    async def run(self) -> None:
        pause = _CHECK_SECONDS
        while True:
            if credentials := self._credentials():
                started = time.monotonic()
                try:
                    await self._run_once(credentials)
                except OSError as error:
                    log.error("runner not started", extra={"cause": error})
                failing = time.monotonic() - started < _LONGEST_PAUSE
                pause = min(pause * 2, _LONGEST_PAUSE) if failing else _CHECK_SECONDS
            await asyncio.sleep(pause)

    async def _run_once(self, credentials: object) -> None:
        """Until the runner stops, or the credentials change. It exits when its stdin closes."""
        self._runner = runner = await asyncio.create_subprocess_exec(
            *python_command(self._module),
            stdin=asyncio.subprocess.PIPE,
            env=os.environ | self._pinned,
        )
        try:
            while runner.returncode is None and self._credentials() == credentials:
                await asyncio.sleep(_CHECK_SECONDS)
        finally:
            self._runner = None
            with contextlib.suppress(ProcessLookupError):
                runner.kill()
            await runner.communicate()
