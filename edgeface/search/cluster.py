"""Running batches on Dask: a private cluster on this machine's cores, or the user's own."""

import asyncio
import logging
import queue
import textwrap
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, LocalCluster, Security, rpc
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from edgeface.core.errors import EdgefaceError
from edgeface.search.encoding import Batch, Encoded, encode

log = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 10
_CLIENT_CONFIG = {
    # Batches carry the photos: they are large on purpose, and Dask's log would keep the last thousand.
    "distributed.admin.large-graph-warning-threshold": "1 GiB",
    "distributed.admin.low-level-log-length": 0,
}
_LOCAL_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Dask's own setting hands every freed array back to the system, to be faulted in again for each photo.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 16 << 20,
}


class Cluster:
    """Starts or connects at the first batch, so that a run with nothing to do costs nothing."""

    def __init__(self, scheduler: str | None = None, workers: int | None = None) -> None:
        self._scheduler, self._workers = scheduler, workers or CPU_COUNT
        self._resources = ExitStack()
        self._client: Client | None = None
        self._running: dict[Future, Batch] = {}
        self._finished: queue.SimpleQueue[Future] = queue.SimpleQueue()

    def __len__(self) -> int:
        return len(self._running)

    def threads(self) -> int:
        """Count the threads that take batches. A user's cluster may grow or shrink."""
        if self._scheduler is None:
            return self._workers
        return max(self._client.scheduler_info(n_workers=0)["total_threads"], 1) if self._client else 1

    def submit(self, batch: Batch, urgent: bool) -> None:
        self._client = self._client or self._connect(batch.encoders)
        with _explained():
            future = self._client.submit(encode, batch, pure=False, priority=int(urgent))
        self._running[future] = batch
        future.add_done_callback(self._finished.put)

    def next_finished(self, seconds: float) -> tuple[Batch, Encoded | None] | None:
        """Wait for a batch. Dask repeats a lost one; it has no result if it killed worker after worker."""
        try:
            future = self._finished.get(timeout=seconds)
        except queue.Empty:
            return None
        batch = self._running.pop(future)
        with _explained():
            try:
                return batch, future.result()
            except (KilledWorker, MemoryError):
                return batch, None

    def close(self) -> None:
        self._resources.close()

    def _connect(self, encoders: dict[str, str]) -> Client:
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)  # Faults reach us as exceptions.
        self._resources.enter_context(dask.config.set(_CLIENT_CONFIG))
        if self._scheduler is None:
            return self._resources.enter_context(Client(self._start_locally(), set_as_default=False))
        try:
            # Asked first, because a Client that failed to connect hangs when it is destroyed.
            workers = asyncio.run(asyncio.wait_for(_count_workers(self._scheduler), _CONNECT_SECONDS))
        except (OSError, ValueError, TypeError, RuntimeError, KeyError, MemoryError) as error:
            raise EdgefaceError(
                f"No Dask scheduler at {self._scheduler} ({' '.join(str(error).split()) or 'no answer'}). "
                "Give the address that it prints, or leave out --scheduler to use this machine."
            ) from None
        if not workers:
            log.warning("The scheduler at %s has no workers yet; waiting for one.", self._scheduler)
        with _explained():
            client = self._resources.enter_context(Client(self._scheduler, set_as_default=False))
            # A task that a worker cannot import kills it, which would be put down to the photos. A call only fails.
            client.run(encode, Batch(encoders, {}))
        return client

    def _start_locally(self) -> LocalCluster:
        self._resources.enter_context(dask.config.set(_LOCAL_CONFIG))
        cluster = LocalCluster(
            n_workers=self._workers,
            threads_per_worker=1,
            memory_limit=0,  # Dask pauses a worker near its share until it frees memory, which models never do.
            host=_LOOPBACK,
            # A scheduler runs whatever it is sent, so throwaway TLS keys keep this machine's other users out.
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            silence_logs=logging.CRITICAL,
            # Ctrl-C reaches every process of the terminal. Only this one should answer, and close the rest.
            preload="import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)",
        )
        return self._resources.enter_context(cluster)


@contextmanager
def _explained() -> Iterator[None]:
    """Dask raises here whatever went wrong on any of its machines."""
    try:
        yield
    except EdgefaceError:
        raise
    except (CancelledError, ClosedClientError, CommClosedError):
        raise EdgefaceError("The Dask scheduler was lost. Run the command again to resume.") from None
    except Exception as error:
        cause = textwrap.shorten(str(error), 200)
        raise EdgefaceError(
            f"The Dask cluster failed ({type(error).__name__}: {cause}). Check that its scheduler and workers run, "
            "with the same edgeface and Dask as this machine, and run the command again to resume."
        ) from None


async def _count_workers(address: str) -> int:
    async with rpc(address, connection_args=Security().get_connection_args("client")) as scheduler:
        return len(await scheduler.ncores())
