"""Celery over Redis. A message holds only a job's key, so losing or doubling one does no harm."""

import ssl
from typing import Self

from celery import Celery

from gatekeeper.errors import BadInput
from gatekeeper.games.registry import runs_natively

TASK = "gatekeeper.run_job"
MAIN_QUEUE = "gatekeeper"
SOCKET_SECONDS = 5


def queue_of(game: str) -> str:
    """Each game that is described by commands has a queue, read by the workers that can play it."""
    return f"{MAIN_QUEUE}.{game}" if runs_natively(game) else MAIN_QUEUE


def celery_app(broker_url: str) -> Celery:
    app = Celery("gatekeeper", broker=broker_url, set_as_current=False)
    app.conf.update(
        task_default_queue=MAIN_QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        broker_connection_max_retries=None,
        broker_transport_options={
            # Leases recover lost jobs, so Redis keeps no copies. No visibility timeout then repeats
            # a long game, and no acknowledgement can fail, which would idle its slot for good.
            "ack_emulation": False,
            "socket_timeout": SOCKET_SECONDS,
            "socket_connect_timeout": SOCKET_SECONDS,
        },
    )
    if broker_url.startswith("rediss:"):
        # Celery would accept any certificate. The address's own `ssl_` options replace these.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return app


class Broker:
    """Sends the messages that invite workers to claim jobs."""

    def __init__(self, url: str):
        self._app = celery_app(url)
        self._app.conf.broker_transport_options["max_retries"] = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._app.close()

    def send(self, key: str, priority: int, queue: str) -> None:
        self._app.send_task(TASK, args=[key], priority=priority, queue=queue, ignore_result=True)

    def require(self) -> None:
        """Raises BadInput unless Redis answers."""
        try:
            with self._app.connection_for_write() as connection:
                connection.default_channel.client.ping()
        except Exception as error:
            raise BadInput(
                f"Redis cannot be used ({error}). Start it, or correct GATEKEEPER_BROKER_URL."
            ) from error
