from app.doors.cli.main import COMMANDS


def test_help_lists_every_command_with_its_whole_line(premerge, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    shown = " ".join(premerge("--help").stdout.split())
    for name, (_, line) in COMMANDS.items():
        assert f" {name} {line}" in shown
