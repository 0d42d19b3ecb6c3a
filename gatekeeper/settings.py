"""The GATEKEEPER_* environment variables."""

from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import AfterValidator, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

# Child processes and git run in other folders, where a relative path would mean something else.
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GATEKEEPER_", env_ignore_empty=True, frozen=True)

    home: AbsolutePath = Field(default_factory=lambda: platformdirs.user_data_path("gatekeeper"))
    cache: AbsolutePath = Field(default_factory=lambda: platformdirs.user_cache_path("gatekeeper"))
    database_url: str | None = None
    broker_url: str | None = None
    public_url: str | None = None
    worker_token: SecretStr | None = None
    github_app_id: str | None = None
    github_private_key_file: AbsolutePath | None = None
    github_api_url: str = "https://api.github.com"
    webhook_secret: SecretStr | None = None
