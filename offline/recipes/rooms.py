"""What a room, a microphone and a lively manner do to recorded speech. All of it is simulated."""

import numpy as np
import soxr
from scipy import signal

from asd_stream.models.audio import RATE, Floats
from asd_stream.models.voice.calibration import Array

_STFT = signal.ShortTimeFFT(signal.windows.hann(512, sym=False), 128, RATE)
_ENVELOPE_ORDER = 26  # Of the cepstrum. Lower terms describe the vocal tract, and higher ones the pitch.


def _envelopes(spectra: Array) -> Array:
    cepstra = np.fft.irfft(np.log(np.abs(spectra) + 1e-5), axis=0)
    cepstra[_ENVELOPE_ORDER : 1 - _ENVELOPE_ORDER] = 0
    return np.asarray(np.exp(np.fft.rfft(cepstra, axis=0).real))


def with_pitch_moved(audio: Floats, factor: float) -> Floats:
    """The same voice, higher or lower: its formants stay nearly where they were. Higher is also faster."""
    moved = soxr.resample(audio, RATE * factor, RATE, "MQ")
    spectra = _STFT.stft(moved)
    envelopes = _envelopes(spectra)
    bins = np.minimum(np.rint(np.arange(len(spectra)) * factor**0.8).astype(int), len(spectra) - 1)
    return np.asarray(_STFT.istft(spectra * np.minimum(10, envelopes[bins] / envelopes), k1=len(moved)), np.float32)


def whispered(audio: Floats, random: np.random.Generator) -> Floats:
    """The same mouth shapes on breath alone, which has little below 500 Hz."""
    breath = _STFT.stft(random.standard_normal(len(audio))) * (_STFT.f / np.hypot(_STFT.f, 500))[:, None] ** 2
    return np.asarray(_STFT.istft(_envelopes(_STFT.stft(audio)) * breath, k1=len(audio)), np.float32)


def long_term_db(audio: Floats) -> Array:
    """The smoothed spectrum of a whole recording, which is mostly its microphone's."""
    spectrum = np.sqrt(signal.welch(audio, nperseg=512)[1])
    return np.asarray(20 * np.log10(_envelopes(spectrum[:, None])[:, 0]))


def random_response_db(spread_db: float, random: np.random.Generator) -> Array:
    """A smooth frequency response, as of a microphone or of a head that is turned."""
    orders = np.arange(1, 7)[:, None]
    shapes = np.cos(np.pi * orders * np.sqrt(_STFT.f / _STFT.f[-1])) / np.sqrt(orders)
    return np.asarray(spread_db * random.standard_normal(6) @ shapes)


def equalised(audio: Floats, gains_db: Array) -> Floats:
    taps = signal.firwin2(257, _STFT.f, 10 ** (gains_db / 20), fs=RATE)
    return np.asarray(signal.oaconvolve(audio, taps, "same"), np.float32)


def in_phone_band(audio: Floats) -> Floats:
    return np.asarray(signal.sosfilt(signal.butter(8, [300, 3400], "band", fs=RATE, output="sos"), audio), np.float32)


def reverberated(audio: Floats, decay_s: float, direct_db: float, random: np.random.Generator) -> Floats:
    """`direct_db` is how much louder the direct sound is than its echoes, and so falls with distance."""
    taps = int(decay_s * RATE)
    response = random.standard_normal(taps) * 10 ** (-3 * np.arange(taps) / taps)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(signal.oaconvolve(audio, response / np.linalg.norm(response)), np.float32)
