"""Run a batch's tasks on Dask distributed. The workers read the inputs and write the study by the same paths."""

from collections.abc import Iterator, Sequence

from asd_stream.models.errors import DeviceError, first_line
from asd_stream.offline.batch.worker import Outcome, Task, work

_CONNECT_S = 15


def on_cluster(tasks: Sequence[Task], address: str) -> Iterator[tuple[Task, Outcome]]:
    """As they finish. The scheduler gives a lost worker's task to another."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise DeviceError('--scheduler needs Dask. Install it with: pip install "asd-stream[dask]"') from None
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise DeviceError(f"Cannot reach the scheduler at {address}: {first_line(error).rstrip('.')}.") from None
    with client:
        # The longest go first, so that no worker is left alone with one at the end.
        futures = {client.submit(_Sealed(task), pure=False, priority=task.job.cost_s): task for task in tasks}
        for future in as_completed(futures, loop=client.loop):
            task = futures[future]
            if future.status in ("cancelled", "lost"):
                raise DeviceError(f"The scheduler at {address} has gone. Run again: what is done will be skipped.")
            try:
                yield task, future.result()
            except KilledWorker:
                yield (
                    task,
                    Outcome(task.job, None, "failed", "Each worker that took it died. They may need more memory."),
                )


class _Sealed:
    """Dask would take a dataclass argument apart, and print its fields in logs and on its dashboard."""

    def __init__(self, task: Task) -> None:
        self._task, self.__name__ = task, "session"

    def __call__(self) -> Outcome:
        if not self._task.folder.parent.is_dir():
            raise DeviceError(f"A worker cannot see {self._task.folder.parent}. All need one shared file system.")
        return work(self._task)
