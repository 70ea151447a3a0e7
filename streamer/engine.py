"""The pipeline, top to bottom: samples in, events out."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from asd_stream.models.acoustics import PITCH, describe
from asd_stream.models.audio import RATE, Floats, to_samples, to_seconds
from asd_stream.models.memory import release_freed
from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.asr.scheduling import Scheduler
from asd_stream.streamer.asr.transcription import Transcribed, Transcriber
from asd_stream.streamer.conversation.pitch import voiced_pitches
from asd_stream.streamer.events.capture import SessionEnded
from asd_stream.streamer.events.transcript import Language, Provisional, Utterance, with_words
from asd_stream.streamer.loading import Models
from asd_stream.streamer.segmenting.segment import Segment
from asd_stream.streamer.segmenting.segmenter import Segmenter
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.speakers.profiles import load_profile
from asd_stream.streamer.speakers.voice_print import VoicePrint

_LONGEST_REST_S = 0.25
_RELEASE_EVERY = 32  # Utterances.


class Engine:
    """Runs a session's audio through the segmenter, the voice models and the recogniser, and into its `Analysis`.

    Microphone, file, batch and pushed audio all use it, and differ only in the scheduler. It reads no device and
    waits on no clock: its caller pushes the samples.
    """

    def __init__(
        self,
        models: Models,
        settings: Settings,
        analysis: Analysis,
        *,
        channels: int,
        scheduler: Callable[[Transcriber], Scheduler],
    ) -> None:
        """Audio is always pushed from its start. To finish an interrupted session, what is logged is passed over."""
        self._models, self._analysis, self._log = models, analysis, analysis.log
        state, evidence = analysis.log.state, analysis.evidence
        if not evidence.examples():
            profiles = (load_profile(path, models.embedder.revision) for path in state.facts.voices)
            evidence.put_examples([example for profile in profiles for example in profile])
        logged = state.transcript.first_version
        self._last_id = max(logged, default=0)
        self._logged_until = to_samples(max((each.end_s or 0 for each in logged.values()), default=0))
        by_channel = bool(state.facts.channels)
        self._segmenter = Segmenter(settings.speech, models.voice, models.pyannote, channels, by_channel=by_channel)
        self._scheduler = scheduler(Transcriber(models.recognisers, state.language or settings.asr.language))
        self._voices: dict[int, VoicePrint] = {}  # Of the segments that are waiting for their words, by id.
        if not state.language and settings.asr.language != "auto":
            self._log.append(Language(code=settings.asr.language))
        analysis.use_models(models.score, models.calibration)
        analysis.estimate()

    @property
    def analysed(self) -> int:
        """The sample up to which nothing is waiting for the recogniser. Any thread may read it."""
        oldest = self._scheduler.oldest
        return oldest.end if oldest else self._segmenter.samples

    @property
    def rest_s(self) -> float:
        """How long live audio may gather before the next push. Small blocks cost more, and help only near a cut."""
        return min(_LONGEST_REST_S, self._segmenter.next_cut_s)

    def push(self, samples: Floats) -> None:
        """(samples, channels) at 16 kHz. With no samples, it only takes up what the recogniser has finished."""
        self._submit(self._segmenter.push(samples))
        self._analyse(self._scheduler.collect(self._segmenter.clock))
        oldest = self._scheduler.oldest
        self._analysis.advance(to_seconds(oldest.start if oldest else self._segmenter.clock))
        # Draft provisional words only for live audio. A full second at once means a file or a backlog.
        if len(samples) < RATE:
            self._draft()

    def finish(self, *, cut_short: bool = False) -> None:
        """End the audio, and analyse all that is left."""
        self._submit(self._segmenter.finish())
        self._analyse(self._scheduler.finish())
        self._analysis.finish()
        duration_s = to_seconds(max(self._logged_until, self._segmenter.samples))
        self._log.append(SessionEnded(duration_s=duration_s, cut_short=cut_short))

    def close(self) -> None:
        self._scheduler.close()

    def _submit(self, segments: Iterable[Segment]) -> None:
        """Send each segment off for its words, and measure its voice meanwhile."""
        for segment in segments:
            if (segment.start + segment.end) // 2 >= self._logged_until:
                self._last_id += 1
                segment = replace(self._with_voice(segment), id=self._last_id)
                self._scheduler.submit(segment)
                self._voices[segment.id] = self._voice_print(segment)
                if segment.id % _RELEASE_EVERY == 0:
                    release_freed()

    def _with_voice(self, segment: Segment) -> Segment:
        return replace(segment, voice=self._models.embedder.embed(segment.sample))

    def _voice_print(self, segment: Segment) -> VoicePrint:
        descriptors = describe(segment.unpadded)
        self._analysis.evidence.put_descriptors(segment.id, descriptors)
        pitches = voiced_pitches(descriptors[:, PITCH])
        return VoicePrint(
            embedding=segment.voice,
            voiced_s=segment.voiced_s,
            clean=segment.alone,
            age=self._models.age_judge.years(segment.sample),
            pitch_hz=None if pitches is None else float(np.median(pitches)),
            balance_db=segment.balance_db,
            links=segment.links,
        )

    def _analyse(self, results: Iterable[Transcribed]) -> None:
        settled = {}
        for result in results:
            segment, voice = result.segment, self._voices.pop(result.segment.id, None)
            if voice is None:  # It has been logged, and this is the second pass.
                settled[segment.id] = result
                continue
            unlabelled = Utterance(
                id=segment.id,
                start_s=to_seconds(segment.start),
                end_s=to_seconds(min(segment.end, self._segmenter.samples)),
                role="other",
                role_confidence=0,
                text="",
                overlap=segment.overlap,
            )
            self._analysis.hear(with_words(unlabelled, result), voice)
        if settled:
            self._analysis.reword(settled)
            self._analysis.estimate()

    def _draft(self) -> None:
        segmenter = self._segmenter

        def so_far() -> Segment | None:
            segment = segmenter.so_far()
            return segment and self._with_voice(segment)

        if draft := self._scheduler.draft(segmenter.clock, segmenter.samples, so_far):
            start_s, end_s = to_seconds(draft.segment.start), to_seconds(draft.segment.end)
            self._log.append(Provisional(start_s=start_s, end_s=end_s, text=draft.text))
