"""A real VS Code build (code-server) on loopback, with the packaged extension installed."""

import json
import os
import re
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.serving import PREMERGE
from tests.support.tools import conda_packages

CHECKOUT = Path(__file__).resolve().parents[2]
SETTINGS = {
    "premerge.command": PREMERGE,
    "workbench.startupEditor": "none",
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
    "git.enabled": False,
    "editor.editContext": False,
}


def _write_settings(folder):
    for scope in ("User", "Machine"):
        file = folder / "data" / scope / "settings.json"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(SETTINGS))


def _package(folder):
    """Our extension by its one build command, and the scripted model by the same packager."""
    ours, scripted = folder / "premerge.vsix", folder / "scripted.vsix"
    subprocess.run([CHECKOUT / "scripts/vsix", ours], check=True)
    vsce = CHECKOUT / "manifest/vscode/node_modules/.bin/vsce"
    lenient = ["--allow-missing-repository", "--skip-license", "--allow-star-activation"]
    subprocess.run(
        [vsce, "package", "--no-dependencies", *lenient, "--out", scripted],
        cwd=Path(__file__).with_name("scripted-model"),
        check=True,
    )
    return ours, scripted


@contextmanager
def code_server(folder, model_url, refusing_url):
    """Yields its address and process. It has no marketplace, and its proxy refuses everything."""
    prefix = conda_packages("code-server=4.114.0")
    command = [
        *(prefix / "bin/node", prefix / "share/code-server/out/node/entry.js"),
        *("--config", folder / "config.yaml", "--user-data-dir", folder / "data"),
        *("--extensions-dir", folder / "extensions"),
    ]
    env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")} | {
        "EXTENSIONS_GALLERY": "{}",
        "HOME": str(folder),
        "HTTP_PROXY": refusing_url,
        "HTTPS_PROXY": refusing_url,
        "PREMERGE_TEST_MODEL_URL": f"{model_url}/chat/completions",
    }
    _write_settings(folder)
    installs = [part for vsix in _package(folder) for part in ("--install-extension", vsix)]
    subprocess.run([*command, *installs], env=env, check=True)
    flags = "--bind-addr 127.0.0.1:0 --auth none --disable-telemetry --disable-update-check"
    log = folder / "code-server.log"
    with log.open("wb") as output:
        process = psutil.Popen([*command, *flags.split()], env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not (found := re.search(r"http://127\.0\.0\.1:[1-9]\d*", log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield found[0], process
    finally:
        _end(process)


def _end(process):
    family = [process, *process.children(recursive=True)]
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
