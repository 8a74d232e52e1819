"""Settings: flags, then the environment, then `settings.env` in PREMERGE_HOME.

The working directory is never consulted: it may be a stranger's repository.
"""

import os
import re
import secrets
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv import dotenv_values, set_key, unset_key
from dotenv.parser import parse_stream
from platformdirs import user_data_path
from pydantic import AfterValidator, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from skills.core.model import REVIEW_BUDGET
from skills.errors import SkillError

SETTINGS_FILE = "settings.env"
_OF_ONE_SERVER = ("URL", "KEY", "API", "CONTEXT", "MAX_TOKENS", "MAX_TOKENS_FIELD")
MODEL_CHOICE = ("PREMERGE_MODEL", *(f"PREMERGE_MODEL_{name}" for name in _OF_ONE_SERVER))
"""The variables that together say which model is used, and how."""


def _base_url(url: str) -> str:
    if not re.match(r"https?://[^/\s]+\S*$", url := url.strip()):
        raise ValueError("it must be a URL that starts with http:// or https://")
    return url.rstrip("/")


def _header_safe(secret: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]+", value := secret.get_secret_value().strip()):
        raise ValueError("it must be ASCII with no spaces inside")
    return SecretStr(value)


Url = Annotated[str, AfterValidator(_base_url)]
Token = Annotated[SecretStr, AfterValidator(_header_safe)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PREMERGE_",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        protected_namespaces=(),
    )

    home: Path
    token: Token | None = None
    allowed_users: str = ""
    public_url: Url | None = None
    database_url: SecretStr | None = None

    model_url: Url | None = None
    model: str | None = None
    model_key: Token | None = None
    model_api: Literal["chat", "responses"] | None = None
    model_context: Annotated[int, Field(ge=1024)] | None = None
    model_timeout: Annotated[float, Field(gt=0)] = 600
    model_max_tokens: Annotated[int, Field(gt=0)] | None = None
    model_max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    share_copilot: bool = False
    apply_model_url: Url | None = None
    apply_model: str | None = None
    apply_model_key: Token | None = None
    apply_model_context: Annotated[int, Field(ge=1024)] | None = None
    review_budget: Annotated[int, Field(ge=0)] = REVIEW_BUDGET

    github_token: Token | None = Field(None, validation_alias="GITHUB_TOKEN")
    gh_token: Token | None = Field(None, validation_alias="GH_TOKEN")
    github_api_url: Url = "https://api.github.com"
    github_url: Url = "https://github.com"
    copilot_api_url: Url = "https://api.githubcopilot.com"

    app_id: str | None = None
    app_private_key: SecretStr | None = None
    webhook_secret: SecretStr | None = None

    stop_check: bool = True
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @model_validator(mode="before")
    @classmethod
    def _one_github(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Either address implies the other, or an Enterprise token would go to github.com."""
        api, web = (given.get(n, "").strip().rstrip("/") for n in ("github_api_url", "github_url"))
        if api and not web:
            given["github_url"] = api.removesuffix("/api/v3").replace("://api.", "://")
        elif web and not api:
            hosted = web.endswith(("://github.com", ".ghe.com"))
            given["github_api_url"] = web.replace("://", "://api.") if hosted else f"{web}/api/v3"
        return given

    @property
    def secrets(self) -> list[str]:
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]

    def allows(self, login: str) -> bool:
        allowed = {name.strip().lstrip("@").lower() for name in self.allowed_users.split(",")}
        return "*" in allowed or login.lower() in allowed - {""}


def reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


def default_home() -> Path:
    if home := os.environ.get("PREMERGE_HOME"):
        return Path(home).expanduser().resolve()
    return user_data_path("premerge", appauthor=False).resolve()


def load_settings(**flags: Any) -> Settings:
    """Flags that are None were not given."""
    return _load({name: value for name, value in flags.items() if value is not None})


def settings_from(variables: dict[str, str]) -> Settings:
    """With these variables in place of what is set. An empty one is unset."""
    return _load({n.removeprefix("PREMERGE_").lower(): v or None for n, v in variables.items()})


def _load(given: dict[str, Any]) -> Settings:
    file = given.setdefault("home", default_home()) / SETTINGS_FILE
    try:
        return Settings(**_from_file(file) | given)
    except UnicodeDecodeError:
        raise SkillError(f"{file} is not UTF-8. Save it again as UTF-8.") from None
    except ValidationError as error:
        faults = (
            f"{_variable(str(fault['loc'][0]))}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        )
        raise SkillError(f"Bad setting. {'; '.join(faults)}.") from None


def stored_settings(file: Path) -> dict[str, str]:
    """Read here, since the library would skip a bad line and expand `${...}` in a secret."""
    if not file.is_file():
        return {}
    values = {}
    with file.open(encoding="utf-8-sig") as lines:
        for entry in parse_stream(lines):
            if entry.error or (entry.key and entry.value is None):
                text, line = entry.original
                line += text.count("\n", 0, len(text) - len(text.lstrip()))
                raise SkillError(f"{file}, line {line}: expected NAME=value.")
            if entry.key and entry.value:
                values[entry.key.upper()] = entry.value
    return values


def _from_file(file: Path) -> dict[str, Any]:
    """What the file sets and the environment does not."""
    stored = stored_settings(file)
    for prefix in ("PREMERGE_MODEL", "PREMERGE_APPLY_MODEL"):
        saved, used = stored.get(f"{prefix}_URL"), os.environ.get(f"{prefix}_URL")
        if saved and used and _origin(saved) != _origin(used):
            stored.pop(f"{prefix}_KEY", None)  # it was saved for another server
    stored = {name: value for name, value in stored.items() if not os.environ.get(name)}
    return {name: stored[variable] for variable, name in variables().items() if variable in stored}


def variables() -> dict[str, str]:
    """Every setting's variable, with the name that `Settings` takes it by."""
    names = (str(field.validation_alias or name) for name, field in Settings.model_fields.items())
    return {_variable(name): name for name in names}


def _origin(url: str) -> list[str]:
    return re.split(r"[/?]", url.strip().lower())[:3]


def _variable(field: str) -> str:
    return field if field.isupper() else f"PREMERGE_{field.upper()}"


def store_settings(home: Path, values: dict[str, str]) -> Path:
    """Write variables to the settings file, with mode 0600. Empty ones go; the rest of it stays."""
    from filelock import FileLock

    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = home / SETTINGS_FILE
    with FileLock(home / "settings.lock", is_singleton=True):
        file.touch(mode=0o600)
        file.chmod(0o600)
        present = {name.upper(): name for name in dotenv_values(file, interpolate=False)}
        for name, value in values.items():
            if value:
                set_key(file, present.get(name, name), value)
            elif name in present:
                unset_key(file, present[name])
    return file


def owner_token(settings: Settings) -> str:
    """PREMERGE_TOKEN; made and stored on first use. Processes that start together agree on it."""
    try:
        return reveal(settings.token) or _stored_token(settings.home)
    except OSError as error:
        raise SkillError(
            f"Cannot keep a token in {settings.home}: {error.strerror}. "
            "Set PREMERGE_HOME to a folder that can be written, or set PREMERGE_TOKEN."
        ) from None


def _stored_token(home: Path) -> str:
    from filelock import FileLock

    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(home / "settings.lock", is_singleton=True):
        if token := reveal(load_settings(home=home).token):
            return token
        token = secrets.token_urlsafe(32)
        store_settings(home, {"PREMERGE_TOKEN": token})
        return token
