"""A real scheduler on loopback, with two worker processes."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest
import soundfile


@pytest.fixture
def cluster(require, tmp_path):
    require(find_spec("distributed"), "Dask distributed")
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            processes=True,
        ) as scheduler,
        Client(scheduler, set_as_default=False) as client,
    ):
        worker = [
            sys.executable,
            "-P",
            "-m",
            "distributed.cli.dask_worker",
            scheduler.scheduler_address,
            "--host",
            "127.0.0.1",
        ]
        worker += [
            "--nthreads",
            "1",
            "--no-nanny",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--local-directory",
            tmp_path / "dask",
        ]
        workers = {name: subprocess.Popen([*worker, "--name", name], stderr=subprocess.DEVNULL) for name in "ab"}
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
        finally:
            for process in workers.values():
                process.kill()
                process.wait()


def test_with_a_worker_killed_midway_the_results_equal_one_machines(
    cluster, command, tmp_path, demo_audio, write_script
):
    client, workers = cluster
    write_script(tmp_path / "in" / "written.csv")
    for name, seconds in (("a", 10.5), ("b", 14), ("c", 6)):
        soundfile.write(tmp_path / "in" / f"{name}.wav", demo_audio[: int(seconds * 16_000)], 16_000)
    arguments = "batch", tmp_path / "in", "--asr-model", "tiny", "--language", "en", "--age", 13, "--out"
    spread, single = tmp_path / "spread", tmp_path / "single"
    with ThreadPoolExecutor(1) as background:
        running = background.submit(command, *arguments, spread, "--scheduler", client.scheduler.address)
        while not running.done() and not any(spread.glob(".work/[abc]/new/events.jsonl")):
            time.sleep(0.01)
        half_made = next(spread.glob(".work/[abc]/new")).parent
        holders = client.run(lambda: __import__("psutil").Process().open_files())
        address = next(at for at, files in holders.items() if any(str(half_made) in file.path for file in files))
        workers[client.scheduler_info()["workers"][address]["name"]].kill()
        assert not (spread / half_made.name).exists()
        assert running.result().code == 0
    assert command(*arguments, single).code == 0
    for name in ("sessions.csv", *(f"{each}/events.jsonl" for each in "abc"), "written/summary.json"):
        assert (spread / name).read_bytes() == (single / name).read_bytes()
    assert not (spread / ".work").exists()
