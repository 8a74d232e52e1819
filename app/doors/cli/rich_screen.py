"""Streamed Markdown in a terminal: finished blocks are printed once, the last is redrawn."""

from markdown_it import MarkdownIt
from rich.console import Console, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from app.agent.events import Progress
from skills.core.markdown import printable

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


def markdown(text: str, style: str = "none") -> Markdown:
    """Raw HTML is shown, not dropped: `List<String>` is far more often meant as text."""
    view = Markdown("", code_theme="ansi_dark", style=style)
    view.parsed = _PARSER.parse(text)
    return view


class _Draft:
    """Parsed when drawn, not for every token."""

    def __init__(self) -> None:
        self.text = ""

    def __rich__(self) -> RenderableType:
        return markdown(self.text)


class RichScreen:
    def __init__(self) -> None:
        self._console = Console()
        self._draft = _Draft()
        self._live: Live | None = None

    def text(self, markdown_text: str, /) -> None:
        self._draft.text += printable(markdown_text)
        self._show(self._draft)
        if "\n" in markdown_text:
            self._print_finished_blocks()

    def note(self, line: str, /, *, dim: bool = True) -> None:
        self.settle()
        self._console.print(markdown(printable(line), "dim" if dim else "none"))

    def progress(self, step: Progress) -> None:
        row = Table.grid(padding=(0, 1))
        bar = ProgressBar(step.total, step.done, width=30) if step.total else Spinner("dots")
        counted = f"{step.done}/{step.total} " if step.total else ""
        row.add_row(bar, Text(counted + printable(step.label), "dim"))
        self._show(row)

    def settle(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None
        text, self._draft.text = self._draft.text, ""
        if text.strip():
            self._console.print(markdown(text))

    def _show(self, view: RenderableType) -> None:
        if self._live is None:
            self._live = Live(view, console=self._console, transient=True, refresh_per_second=15)
            self._live.start(refresh=True)
        self._live.update(view)

    def _print_finished_blocks(self) -> None:
        """Only whole lines count: `1` on its own is a paragraph, until `. ` continues a list."""
        *whole, partial = self._draft.text.split("\n")
        blocks = (token for token in _PARSER.parse("\n".join(whole)) if token.level == 0)
        last = max((token.map[0] for token in blocks if token.map), default=0)
        if last:
            self._draft.text = "\n".join([*whole[last:], partial])
            self._console.print(markdown("\n".join(whole[:last])), "")
