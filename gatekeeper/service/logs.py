"""Logs as lines of JSON on standard error, without secrets."""

import json
import logging
import re
from datetime import UTC, datetime

from pydantic import SecretStr

from gatekeeper.settings import Settings

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message", "data"}
_SECRET_SHAPES = (
    r"gh[a-z]_[\w.-]{20,}",
    r"(?<=Bearer )[\w.~+/=-]+",
    r"(?<=Basic )[\w+/=]+",
    r"(?<=://)[^/\s@]*:[^/\s]*(?=@)",
)


class JsonLines(logging.Formatter):
    def __init__(self, settings: Settings):
        super().__init__()
        known = (value for _, value in settings if isinstance(value, SecretStr))
        literals = (re.escape(secret.get_secret_value()) for secret in known)
        self._secrets = re.compile("|".join([*literals, *_SECRET_SHAPES]))

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "thread": record.threadName,
            **{key: value for key, value in vars(record).items() if key not in _BUILT_IN},
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps({key: self._redacted(value) for key, value in line.items()})

    def _redacted(self, value: object) -> object:
        return value if isinstance(value, int | float) else self._secrets.sub("***", str(value))


def start_logging(settings: Settings) -> None:
    """Libraries log only warnings, because PyGithub would otherwise print the tokens it gets."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(settings))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("github").handlers.clear()
    for ours in "gatekeeper", "workers":
        logging.getLogger(ours).setLevel(logging.INFO)
