"""The GATEKEEPER_* environment variables."""

from pathlib import Path
from typing import Annotated, Any, Self

import platformdirs
from pydantic import (
    AfterValidator,
    Field,
    ModelWrapValidatorHandler,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError
from pydantic_settings import BaseSettings, SettingsConfigDict

from gatekeeper.errors import BadInput

PREFIX = "GATEKEEPER_"
MIN_TOKEN = 20

# Child processes and git run in other folders, where a relative path would mean something else.
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
WebAddress = Annotated[
    str, Field(pattern=r"^https?://\S+$"), AfterValidator(lambda url: url.rstrip("/"))
]


def _unguessable(token: SecretStr) -> SecretStr:
    if len(token) < MIN_TOKEN:
        advice = f"Anyone can try to guess it, so give it at least {MIN_TOKEN} characters"
        raise PydanticCustomError("short_token", advice)
    return token


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    home: AbsolutePath = Field(default_factory=lambda: platformdirs.user_data_path("gatekeeper"))
    cache: AbsolutePath = Field(default_factory=lambda: platformdirs.user_cache_path("gatekeeper"))
    confine: bool = True
    """Whether local runs confine a game's commands where they can. A worker always does."""
    database_url: str | None = None
    broker_url: Annotated[str, Field(pattern=r"^rediss?://")] | None = None
    public_url: WebAddress | None = None
    worker_token: SecretStr | None = None
    access_token: Annotated[SecretStr, AfterValidator(_unguessable)] | None = None
    """The token with which people sign in to the service's pages."""
    github_app_id: str | None = None
    github_private_key_file: AbsolutePath | None = None
    github_api_url: WebAddress = "https://api.github.com"
    webhook_secret: SecretStr | None = None
    ladder_url: WebAddress | None = None
    ladder_key: SecretStr | None = None
    ladder_repository: str | None = None
    """On a service, the one repository whose bot plays under the ladder's key."""
    ladder_seconds: PositiveFloat = 60
    """The time between two polls of the ladder."""
    gated_branches: str = ""
    """Patterns of branch names, separated by commas. A default branch is always gated."""
    command_repositories: str = ""
    """The repositories whose games may be described by commands, as OWNER/NAME,OWNER/NAME."""
    run_commands: bool = False
    """Whether a worker plays such games. It runs their commands only confined."""
    engine_folders: str = ""
    """The folders that those commands may read on a worker, separated by colons as in PATH."""
    spot_check_share: Annotated[float, Field(ge=0, le=1)] = 0.02
    """The share of the fleet's games that a second worker plays too."""
    keep_days: PositiveInt = 30
    """The service removes games that have not been used for so long."""
    store_gib: PositiveFloat = 20
    """When the store is larger than this, the service removes the oldest games, even evidence."""
    lease_seconds: PositiveFloat = 30
    """How long a worker may be silent before its jobs move on."""
    retry_seconds: PositiveFloat = 5
    """The first wait after a failure. Later ones double."""
    sweep_seconds: PositiveFloat = 300
    progress_twins: Annotated[int, Field(ge=0, le=20_000)] = 240
    """The size of each comparison that follows a default branch's progress. 0 turns them off."""
    idle_seconds: PositiveFloat = 60
    """How long the workers must have had nothing to do before those games start."""
    github_write_seconds: Annotated[float, Field(ge=0)] = 1
    """GitHub asks for a second between requests that write."""

    @model_validator(mode="wrap")
    @classmethod
    def _name_the_variable(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            raise BadInput(f"{variable(str(problem['loc'][0]))}: {problem['msg']}.") from None

    def require(self, name: str, advice: str) -> str:
        """A setting that the command at hand cannot do without."""
        if not (value := getattr(self, name)):
            raise BadInput(f"{variable(name)} is not set. {advice}")
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


def variable(name: str) -> str:
    return PREFIX + name.upper()
