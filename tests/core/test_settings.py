import pytest

from app.settings import load_settings, owner_token, store_settings
from app.store import Store
from skills.errors import SkillError


def test_flags_beat_the_environment_which_beats_the_file(home, monkeypatch):
    store_settings(home, {"PREMERGE_MODEL": "file", "GITHUB_TOKEN": "stored"})
    assert load_settings().github_token.get_secret_value() == "stored"
    monkeypatch.setenv("PREMERGE_MODEL", "environment")
    assert load_settings().model == "environment"
    assert load_settings(model="flag").model == "flag"


def test_the_working_directory_is_never_read(repo):
    repo.write(dict.fromkeys([".env", "settings.env"], "PREMERGE_MODEL=planted\n"))
    assert load_settings().model is None


def test_a_file_as_windows_saves_it(home):
    text = '\ufeffPREMERGE_MODEL = "m" \r\n# note\r\nexport PREMERGE_MODEL_CONTEXT=8192\r\n'
    (home / "settings.env").write_bytes(text.encode())
    store_settings(home, {"PREMERGE_APP_PRIVATE_KEY": "two\nlines\n"})
    settings = load_settings()
    assert (settings.model, settings.model_context) == ("m", 8192)
    assert settings.app_private_key.get_secret_value() == "two\nlines\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("PREMERGE_MODEL=m".encode("utf-16"), "not UTF-8"),
        (b"PREMERGE_MODEL_URL=localhost:11434", "PREMERGE_MODEL_URL: it must be a URL"),
        (b"PREMERGE_MODEL_CONTEXT=8k", "PREMERGE_MODEL_CONTEXT: .*integer"),
        (b"GITHUB_TOKEN='two words'", "GITHUB_TOKEN: it must be ASCII with no spaces inside.$"),
        (b"\n\nPREMERGE_MODEL: m", "line 3"),
    ],
)
def test_a_bad_setting_is_named(home, content, message):
    (home / "settings.env").write_bytes(content)
    with pytest.raises(SkillError, match=message):
        load_settings()


def test_the_token_is_made_once_and_kept_private(home):
    settings = load_settings()
    assert owner_token(settings) == owner_token(settings) == owner_token(load_settings())
    assert (home / "settings.env").stat().st_mode & 0o777 == 0o600


def test_a_stored_secret_is_taken_literally(home):
    store_settings(home, {"PREMERGE_WEBHOOK_SECRET": "a${b}'c"})
    assert load_settings().webhook_secret.get_secret_value() == "a${b}'c"


@pytest.mark.parametrize(
    ("web", "api"),
    [
        ("https://git.example", "https://git.example/api/v3"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://github.com", "https://api.github.com"),
    ],
)
def test_either_github_address_implies_the_other(monkeypatch, web, api):
    monkeypatch.delenv("PREMERGE_GITHUB_URL")
    monkeypatch.delenv("PREMERGE_GITHUB_API_URL")
    assert load_settings(github_url=web).github_api_url == api
    assert load_settings(github_api_url=api).github_url == web


@pytest.mark.anyio
@pytest.mark.parametrize("name", ["a?b", "a%20b"])
async def test_the_store_is_in_the_home_whatever_its_name(tmp_path, name):
    assert await Store(load_settings(home=tmp_path / name)).spend("id", 0)
    assert (tmp_path / name / "premerge.sqlite").is_file()


@pytest.mark.parametrize(("url", "sent"), [("a.example/v2", True), ("b.example/v1", False)])
def test_a_saved_key_goes_only_to_the_server_that_it_was_saved_with(home, monkeypatch, url, sent):
    store_settings(home, {"PREMERGE_MODEL_URL": "https://a.example/v1", "PREMERGE_MODEL_KEY": "k"})
    monkeypatch.setenv("PREMERGE_MODEL_URL", f"https://{url}")
    assert bool(load_settings().model_key) == sent
