"""Our side of the protocol beside GitHub's own SDK."""

import json
import re
import subprocess

import pytest

from app.agent.events import Confirmation, Failure, Reference
from app.doors.copilot import wire
from app.doors.copilot.request import ChatRequest
from app.doors.http.signatures import Signature
from tests.support.tools import npm_packages

pytestmark = pytest.mark.peer


@pytest.fixture(scope="module")
def sdk():
    return npm_packages("@copilot-extensions/preview-sdk@5.0.1") / "@copilot-extensions/preview-sdk"


def evaluate(expression, prelude=""):
    script = f"{prelude}; process.stdout.write({expression})"
    return subprocess.check_output(["node", "--input-type=module", "-e", script])


def test_events_are_the_sdks_byte_for_byte(sdk):
    metadata = {"display_name": "a.py", "display_icon": "", "display_url": ""}
    reference = {"type": "premerge.file", "id": "a.py", "data": {}, "is_implicit": False}
    error = {"type": "agent", "code": "c", "message": "m", "identifier": "i"}
    asked = {"id": "1", "title": "t", "message": "m", "metadata": {"token": "k"}}
    for ours, maker, argument in [
        (wire.ACK, "Ack", None),
        (wire.DONE, "Done", None),
        (wire.text('é "x"\n😀'), "Text", 'é "x"\n😀'),
        (wire.errors(Failure("c", "m"), "i"), "Errors", [error]),
        (
            wire.confirmation(Confirmation("t", "m", {"id": "1", "token": "k"})),
            "Confirmation",
            asked,
        ),
        (
            wire.references([Reference("file", "a.py", "a.py")]),
            "References",
            [{**reference, "metadata": metadata}],
        ),
    ]:
        prelude = f"import * as sdk from '{(sdk / 'index.js').as_uri()}'"
        assert ours == evaluate(f"sdk.create{maker}Event({json.dumps(argument)})", prelude)


def test_a_request_that_github_really_signed(sdk):
    source = (sdk / "test/verification.test.js").read_text()
    body, key, value = (
        evaluate(re.search(rf"const {name} =\s*(`.*?`|\".*?\");", source, re.DOTALL)[1])
        for name in ("RAW_BODY", "CURRENT_PUBLIC_KEY", "SIGNATURE")
    )
    signature = Signature("id", value.decode())
    assert signature.covers(body, key.decode())
    assert not signature.covers(body + b" ", key.decode())
    request = ChatRequest.model_validate_json(body)
    assert request.question().text == "test"
    assert request.repository()[1] == "refs/heads/main"
