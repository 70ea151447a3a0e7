"""Who spoke, in simulated conversations of speakers that no model or threshold has heard? The columns are `roles.py`'s.

python benchmarks/unseen_voices.py DATA WEIGHTS AGE [--count 100] [--lively]

WEIGHTS are from the recipe `voice_network --without checking`, and AGE is the `checking/` folder of the recipe
`age_judge`. They stand in for the bundled ones, which have heard every speaker in DATA. Whisper tiny gives the words.

--lively  draws each scene as the tuning set does: short replies, playful pitch, whispers, distance and stray sounds.
          Otherwise whole sentences are read at equal levels, in one room.
"""

import argparse
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import soundfile
from roles import scores, show

from asd_stream.api import Result
from asd_stream.models.audio import RATE
from asd_stream.models.voice.age import BundledAgeJudge
from asd_stream.models.voice.embedders import load_embedder
from asd_stream.models.voice.model import VoiceModel
from asd_stream.offline.recipes.conversations import Scene, Simulator
from asd_stream.streamer.audio.sources import FileSource
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.loading import load_models
from asd_stream.streamer.session.run import SessionRun
from asd_stream.streamer.settings import load_settings
from asd_stream.streamer.storage.summary import summary_of

READ = Scene(short_replies=0, liveliness=0.3, one_microphone=False, noise_db=-22)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "weights", "age"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--lively", action="store_true")
    options = parser.parse_args()
    settings, voice = load_settings(asr_model="tiny", language="en"), VoiceModel(options.weights)
    unseen = {"voice": voice, "embedder": load_embedder("bundled", voice), "age_judge": BundledAgeJudge(options.age)}
    models, simulator = replace(load_models(settings), **unseen), Simulator(options.data, "checking")

    def analyse(audio, on_event):
        with tempfile.TemporaryDirectory() as work:
            soundfile.write(path := Path(work, "audio.wav"), audio, RATE, "FLOAT")
            with closing(FileSource(path)) as source, SessionRun(source, settings, Facts(), Path(work, "s")) as session:
                session.log.listeners.append(on_event)
                session.run(lambda: models)
        return Result(session.log.state.utterances, None, summary_of(session.log.state), None)

    def row(seed):
        talk = simulator.varied(seed, "dyad") if options.lively else simulator.conversation(seed, READ)
        spans = [(("adult", "child")[line.speaker], slice(line.start, line.end)) for line in talk.lines]
        return f"ages {talk.ages[0]:g} and {talk.ages[1]:g}", scores(talk.audio, spans, analyse)

    show(map(row, range(options.count)))


if __name__ == "__main__":
    main()
