"""A run spread over a dask.distributed cluster. Only this machine reads and writes the files."""

import ipaddress
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from photoveil.report import Result
from photoveil_daemon.errors import DaemonError
from photoveil_daemon.jobs.once import Work
from photoveil_daemon.store.home import Home
from photoveil_daemon.worker import engine_calls
from photoveil_daemon.worker.supervisor import Worker
from photoveil_models.downloads import backbone_files, download, lacking
from photoveil_models.errors import ModelError

_SECONDS_FOR_A_WORKER = 120
_one_at_a_time = threading.Lock()


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def width(self) -> int:
        with _reaching():
            return 3 * max(1, len(self._client.nthreads()))

    def submit(self, work: Work[bytes]) -> Callable[[], Result]:
        # The photo travels inside the task, so that the scheduler can hand it out again when a worker dies.
        with _reaching():
            future = self._client.submit(_protect, work, key=f"photoveil-{secrets.token_hex(12)}")
        return lambda: self._result(future)

    def _result(self, future: Any) -> Result:
        with _reaching():
            while not future.done():
                try:
                    future.exception(timeout=10)
                except TimeoutError:
                    _wait_for_a_worker(self._client)
            result: Result | DaemonError = future.result()
        if isinstance(result, DaemonError):
            raise result
        return result


@contextmanager
def _reaching() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except DaemonError:
        raise
    except KilledWorker:
        raise DaemonError("worker_crashed", "Several of the cluster's workers died on this photo.") from None
    except Exception as error:
        raise DaemonError("unreachable", f"The cluster cannot be used: {str(error) or type(error).__name__}") from None


@contextmanager
def cluster_at(address: str) -> Iterator[Cluster]:
    require_privacy(address)
    try:
        import dask
        from distributed import Client, Security
    except ImportError:
        raise DaemonError("bad_option", 'A cluster needs an extra: pip install "photoveil[cluster]".') from None

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}):
        security: Any = Security(require_encryption=address.startswith("tls://"))
        if security.require_encryption and not (security.tls_ca_file and security.tls_client_cert):
            raise DaemonError(
                "bad_option", "TLS needs distributed.comm.tls.ca-file and .client.cert in dask's settings."
            )
        with _reaching():
            client = Client(address, security=security, set_as_default=False)
        with client:
            _wait_for_a_worker(client)
            # Reached through loopback, a cluster may still pass photos on in the clear.
            for member in (client.scheduler_info()["address"], *client.nthreads()):
                require_privacy(member)
            yield Cluster(client)


def require_privacy(address: str) -> None:
    """Originals cross a network only under TLS."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        private = parts.scheme == "tls" or parts.hostname == "localhost"
        private = private or ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:
        private = False
    if not private:
        raise DaemonError("bad_option", f"Originals would reach {address} unencrypted. Use a cluster on tls://.")


def _wait_for_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError:
        raise DaemonError("unreachable", "The cluster has no workers.") from None


def _protect(work: Work[bytes]) -> Result | DaemonError:
    """Runs on the cluster. A refusal is returned, since dask would log a raised one with the photo's bytes."""
    try:
        with _one_at_a_time:
            with suppress(ModelError):  # the photo's report says what is missing
                download(lacking(backbone_files() if work.options.retrieval == "hide" else ()))
            return _worker().call(engine_calls.protect, work.data, work.options, work.choices)
    except DaemonError as error:
        return DaemonError(error.code, error.message)


@cache
def _worker() -> Worker:
    """Each of dask's workers keeps one of ours: it holds the models, and a decoder's crash costs one photo."""
    return Worker(Home.find())
