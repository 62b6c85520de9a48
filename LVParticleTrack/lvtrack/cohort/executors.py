"""Runs jobs on this machine's cores or on a Dask cluster, so that a worker that dies costs at most its own study.

Each executor yields `(job, error)` as jobs end, where `error` is a message or None.
"""

import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from lvtrack.cohort.job import Job, release, run_job
from lvtrack.model.errors import LVTrackError
from lvtrack.runtime.explain import explain, without_warnings
from lvtrack.runtime.extras import require

Outcomes = Iterator[tuple[Job, str | None]]
_DIED = "The worker died on this study, perhaps for lack of memory. Run again to retry it."
_CONNECT_WITHIN_S = 10


def attempt(job: Job, wanted_release: str) -> str | None:
    """What a worker does with one job."""
    if wanted_release != release():
        return f"The worker has {release()}, not {wanted_release}. Install the same on every machine."
    os.environ["LVTRACK_THREADS"] = "1"  # The other cores have studies of their own.
    try:
        with without_warnings():
            run_job(job)
    except Exception as error:
        return explain(error)
    return None


def run_locally(jobs: Sequence[Job], processes: int) -> Outcomes:
    # A pool breaks whole when one of its processes dies, so each process has a pool to itself.
    waiting = deque(jobs)
    running: dict[Future[str | None], tuple[Job, ProcessPoolExecutor]] = {}

    def start_next(pool: ProcessPoolExecutor | None) -> None:
        # Forking is unsafe once NumPy and ITK have started threads, and Windows cannot fork at all.
        pool = pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_serve_parent)
        try:
            future = pool.submit(attempt, waiting[0], release())
        except BrokenProcessPool:
            pool.shutdown()
            return start_next(None)
        running[future] = waiting.popleft(), pool

    other_children = set(multiprocessing.active_children())
    try:
        while waiting and len(running) < processes:
            start_next(None)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, pool = running.pop(future)
                if waiting:
                    start_next(pool)
                else:
                    pool.shutdown()
                yield job, _DIED if future.exception() else future.result()
    finally:
        for process in set(multiprocessing.active_children()) - other_children:
            process.terminate()


def run_on_cluster(jobs: Sequence[Job], address: str) -> Outcomes:
    """The workers must see the same files at the same paths. Dask itself retries a job whose worker died."""
    require("distributed", "--scheduler")
    from distributed import Client, KilledWorker, as_completed
    from distributed.comm import get_address_host_port

    # Dask logs a lost scheduler as pages of traceback.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        get_address_host_port(address)  # A client that is given a malformed address hangs as it closes.
        client = Client(address, timeout=_CONNECT_WITHIN_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LVTrackError(f"No Dask scheduler answers at {address}. Check the address, and that it runs.") from error
    with client:
        rounds = [jobs]
        while rounds:
            futures = {client.submit(attempt, job, release(), pure=False): job for job in rounds.pop()}
            on_dead_workers = []
            for future in as_completed(list(futures), loop=client.loop):
                job = futures[future]
                try:
                    yield job, future.result()
                except KilledWorker:
                    on_dead_workers.append(job)
                except CancelledError:
                    yield job, "The scheduler was lost, or cancelled this study. Run again to retry it."
                except Exception as error:
                    yield job, f"The cluster met a {type(error).__name__}. Is lvtrack on every node?"
                future.release()  # Or else Dask would redo the study if the worker that ran it died later.
            # Dask fails every job that was queued on a worker when it died, so each of several is tried alone.
            if len(on_dead_workers) == 1:
                yield on_dead_workers[0], _DIED
            else:
                rounds += [[job] for job in on_dead_workers]


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def watch() -> None:
        parent.join()
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
