"""openSMILE's 52 descriptors for each 10 ms, and the 15 functionals that sum up a turn."""

from pathlib import Path

import numpy as np

from asd_stream.models.audio import RATE, Floats, to_pcm

DESCRIPTORS = 52
FUNCTIONALS = 15
CEPSTRA = slice(2, 14)  # The columns of MFCC 1 to 12, which the level does not change.
PITCH = 23  # The column of F0 in Hz, which is 0 where there is no voicing.
FRAMES_PER_S = 100
_QUANTILES = np.array([0, 0.01, 0.25, 0.5, 0.75, 0.99, 1])
_SHORTEST = RATE // 10  # openSMILE gives no row for less than a window.


def describe(audio: Floats) -> Floats:
    """Samples to (frames, DESCRIPTORS): 26 values, then their deltas."""
    # The package's `Smile` class parses the configuration twice and builds a pandas frame for each call.
    import opensmile
    from opensmile.core.lib import OpenSMILE

    shared = Path(opensmile.__file__).parent / "core" / "config" / "shared"
    options = {
        "source": str(shared / "standard_external_wave_input.conf.inc"),
        "sink": str(shared / "standard_external_data_output_single.conf.inc"),
        "sinkLevel": "lld",
        "blockSize": "100",
    }
    rows: list[Floats] = []
    smile = OpenSMILE()
    smile.initialize(str(Path(__file__).with_name("descriptors.conf")), options, loglevel=0)
    try:
        smile.external_sink_set_callback_ex("extsink", lambda block, _: rows.append(block.copy()))
        pcm = to_pcm(np.pad(audio, (0, max(0, _SHORTEST - len(audio)))))
        smile.external_audio_source_write_data("extsource", pcm.tobytes())
        smile.external_audio_source_set_eoi("extsource")
        smile.run()
    finally:
        smile.free()
    values = np.nan_to_num(np.concatenate(rows), posinf=0, neginf=0)
    edged = np.pad(values, ((2, 2), (0, 0)), mode="edge")
    deltas = (edged[3:-1] - edged[1:-3] + 2 * (edged[4:] - edged[:-4])) / 10
    return np.concatenate([values, deltas], axis=1, dtype=np.float32)


def functionals(frames: Floats) -> Floats:
    """(frames, DESCRIPTORS) to (FUNCTIONALS * DESCRIPTORS,), in the order of the paper's section 3.3."""
    # What np.percentile gives, in a fraction of its time.
    ordered, places = np.sort(frames, axis=0), _QUANTILES * (len(frames) - 1)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    low, p1, q1, median, q3, p99, high = below + (above - below) * (places % 1)[:, None]
    mean, spread = frames.mean(0), frames.std(0)
    standard = (frames - mean) / np.where(high > low, spread, np.inf)
    squared = standard * standard
    last = max(1, len(frames) - 1)
    shape = [
        (squared * standard).mean(0),
        (squared * squared).mean(0),
        frames.argmin(0) / last,
        frames.argmax(0) / last,
    ]
    return np.concatenate(
        [high, low, mean, median, spread, p1, p99, p99 - p1, *shape, q1, q3, q3 - q1], dtype=np.float32
    )
