"""The one engine: samples in, events out. Microphone, file, batch and pushed audio differ only in the scheduler."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from asd_stream.models.acoustics import PITCH, describe
from asd_stream.models.audio import RATE, Floats, to_samples, to_seconds
from asd_stream.models.memory import release_freed
from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.asr.scheduling import Scheduler
from asd_stream.streamer.asr.transcription import Transcribed, Transcriber
from asd_stream.streamer.events.capture import SessionEnded
from asd_stream.streamer.events.transcript import Language, Provisional, Utterance
from asd_stream.streamer.loading import Models
from asd_stream.streamer.segmenting.cutting import Segment
from asd_stream.streamer.segmenting.segmenter import Segmenter
from asd_stream.streamer.segmenting.speaker_changes import FRAME_S
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.speakers.profiles import load_profile
from asd_stream.streamer.storage.evidence import Evidence, VoicePrint
from asd_stream.streamer.storage.log import Log

_LONGEST_REST_S = 0.25
_RELEASE_EVERY = 32  # Utterances.


class Engine:
    def __init__(
        self,
        models: Models,
        settings: Settings,
        log: Log,
        evidence: Evidence,
        *,
        channels: int,
        scheduler: Callable[[Transcriber], Scheduler],
    ) -> None:
        """Audio is always pushed from its start. What utterances already in the log cover is passed over."""
        facts = log.state.facts
        profiles = (load_profile(path, models.speaker.revision) for path in facts.voices)
        examples = evidence.examples() or [example for profile in profiles for example in profile]
        sent = log.state.transcript.first_version
        self._last_id = max(sent, default=0)
        self._done = to_samples(max((each.end_s or 0 for each in sent.values()), default=0))
        self._models, self._log, self._evidence = models, log, evidence
        self._listening = Segmenter(settings.speech, models.voice, channels, by_channel=bool(facts.channels))
        self._scheduler = scheduler(Transcriber(models.whisper, log.state.language or settings.asr.language))
        self._voices: dict[int, VoicePrint] = {}
        self.analysis = Analysis(log, evidence, models.score, examples)
        self._tell_language(self._scheduler.transcriber.language)
        self.analysis.estimate()

    @property
    def analysed(self) -> int:
        """The sample up to which nothing is waiting for Whisper. Any thread may read it."""
        oldest = self._scheduler.oldest
        return oldest.end if oldest else self._listening.samples

    @property
    def rest_s(self) -> float:
        """How long live audio may gather. Small blocks cost more, and help only as a pause ends."""
        return min(_LONGEST_REST_S, self._listening.segmenter.pause_left_s + FRAME_S / 2)

    def push(self, samples: Floats) -> None:
        """(samples, channels) at 16 kHz. With none, it only takes up what Whisper has finished."""
        self._submit(self._listening.push(samples))
        self._send(self._scheduler.collect())
        oldest, segmenter = self._scheduler.oldest, self._listening.segmenter
        self.analysis.advance(to_seconds(oldest.start if oldest else segmenter.clock))
        # Whoever gives whole blocks is catching up, or is not waiting.
        if len(samples) < RATE and (
            draft := self._scheduler.draft(segmenter.clock, self._listening.samples, segmenter.so_far)
        ):
            self._log.append(
                Provisional(
                    start_s=to_seconds(draft.segment.start), end_s=to_seconds(draft.segment.end), text=draft.text
                )
            )

    def finish(self, *, cut_short: bool = False) -> None:
        self._submit(self._listening.finish())
        self._send(self._scheduler.finish())
        self._tell_language(self._scheduler.transcriber.language)
        self.analysis.finish()
        self._log.append(
            SessionEnded(duration_s=to_seconds(max(self._done, self._listening.samples)), cut_short=cut_short)
        )

    def close(self) -> None:
        self._scheduler.close()

    def _submit(self, segments: Iterable[Segment]) -> None:
        for segment in segments:
            if (segment.start + segment.end) // 2 >= self._done:
                self._last_id += 1
                self._scheduler.submit(segment := replace(segment, id=self._last_id))
                self._voices[segment.id] = self._measure(segment)
                if segment.id % _RELEASE_EVERY == 0:
                    release_freed()

    def _measure(self, segment: Segment) -> VoicePrint:
        descriptors = describe(segment.unpadded)
        self._evidence.put_descriptors(segment.id, descriptors)
        pitches = descriptors[descriptors[:, PITCH] > 0, PITCH]
        return VoicePrint(
            embedding=self._models.speaker.embed(segment.unpadded, segment.xvector, segment.embedding),
            voiced_s=segment.voiced_s,
            clean=segment.alone,
            age=segment.age,
            pitch_hz=float(np.median(pitches)) if len(pitches) >= 10 else None,
            balance_db=segment.balance_db,
        )

    def _tell_language(self, code: str | None) -> None:
        if code and not self._log.state.language:
            self._log.append(Language(code=code))

    def _send(self, results: Iterable[Transcribed]) -> None:
        for heard in results:
            self._tell_language(heard.language)
            segment, voice = heard.segment, self._voices.pop(heard.segment.id, None)
            utterance = Utterance(
                id=segment.id,
                start_s=to_seconds(segment.start),
                end_s=to_seconds(min(segment.end, self._listening.samples)),
                role="other",
                role_confidence=0,
                text=heard.text,
                kind="speech" if heard.words else "vocalisation",
                overlap=segment.overlap,
                words=heard.words,
            )
            if voice is None:
                self.analysis.reword(utterance)
            else:
                self.analysis.hear(utterance, replace(voice, clean=voice.clean and bool(heard.words)))
