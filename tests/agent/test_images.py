import random

import pytest
from markdown_it import MarkdownIt

from app.agent.images import ImageFilter
from tests.support.model_server import says

PIECES = ["![a](http://x/?k)", "![a][r]\n\n[r]: http://x\n", "<IMG src=x>", "!", "[", "<", "img "]
PIECES += ["`", "``", "\n```\n", "\n", "\n\n", "\n    ", "|", "\n-|-\n", "> ", "\\", "a", "<div>"]


def streamed(text, size):
    images = ImageFilter()
    pieces = (text[at : at + size] for at in range(0, len(text), size))
    return "".join(map(images.feed, pieces)) + images.end()


@pytest.mark.parametrize("size", [1, 3, 100])
def test_code_and_prose_stay_as_they_are(size):
    text = "Use `vec![1]`, if a < b!\n\n```rust\n#![no_std]\n<img src=x>\n```\n\nDone!"
    assert streamed(text, size) == text


def test_no_stream_holds_an_image():
    chance, parser = random.Random(1), MarkdownIt("commonmark").enable("table")
    for _ in range(3000):
        text = "".join(chance.choices(PIECES, k=chance.randint(1, 9)))
        html = parser.render(streamed(text, chance.randint(1, 8)))
        assert "<img" not in html.lower(), text


@pytest.mark.anyio
async def test_a_turn_passes_on_no_image(model, turn):
    model.will(says("See !", "[it](http://127.0.0.1/?", "key=1)"))
    assert (await turn("Hello")).text == "See !\\[it](http://127.0.0.1/?key=1)"
