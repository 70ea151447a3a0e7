"""What was measured of each utterance, kept so that relabelling and scoring again need no audio."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from asd_stream.models.acoustics import DESCRIPTORS, PITCH
from asd_stream.models.audio import Floats
from asd_stream.streamer.speakers.profiles import VoiceExample
from asd_stream.streamer.speakers.voice_print import VoicePrint

if TYPE_CHECKING:
    from asd_stream.models.score.bert import Bert, Passage

_SCHEMA = """
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
PRAGMA journal_mode = TRUNCATE;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS voices (id INTEGER PRIMARY KEY, embedding, voiced_s, clean, age, pitch_hz, balance_db);
CREATE TABLE IF NOT EXISTS links (id INTEGER PRIMARY KEY, differences);
CREATE TABLE IF NOT EXISTS descriptors (id INTEGER PRIMARY KEY, frames);
CREATE TABLE IF NOT EXISTS lexical (key PRIMARY KEY, vector);
CREATE TABLE IF NOT EXISTS examples (id INTEGER PRIMARY KEY, role, embedding);
"""


class Evidence:
    """A session's voice prints, openSMILE descriptors and BERT vectors, in SQLite. One thread at a time may use it."""

    def __init__(self, path: Path | None = None, on_fault: Callable[[str], None] | None = None) -> None:
        """With no path, it is held in memory. With `on_fault`, it moves there if the disk refuses it."""
        self._store = self._first = _connected(path)
        self._on_fault = on_fault

    def put_examples(self, examples: Sequence[VoiceExample]) -> None:
        """The enrolled voices, so that the folder does not depend on the profiles' files."""
        self._put("examples", [(at, each.role, each.embedding.tobytes()) for at, each in enumerate(examples)])

    def examples(self) -> list[VoiceExample]:
        rows = self._store.execute("SELECT role, embedding FROM examples ORDER BY id")
        return [VoiceExample(role, np.frombuffer(blob, np.float32)) for role, blob in rows]

    def put_voice(self, id_: int, voice: VoicePrint) -> None:
        row = (id_, voice.embedding.tobytes(), voice.voiced_s, voice.clean, voice.age, voice.pitch_hz, voice.balance_db)
        self._put("voices", [row])
        self._put("links", [(id_, json.dumps(voice.links))])

    def voices(self) -> dict[int, VoicePrint]:
        rows = self._store.execute("SELECT * FROM voices LEFT JOIN links USING (id) ORDER BY id")
        return {id_: _voice(*rest) for id_, *rest in rows}

    def put_descriptors(self, id_: int, frames: Floats) -> None:
        self._put("descriptors", [(id_, frames.tobytes())])

    def descriptors(self, id_: int) -> Floats | None:
        """(frames, DESCRIPTORS) from the utterance's start, before any scaling. None if it had no audio."""
        row = self._store.execute("SELECT frames FROM descriptors WHERE id = ?", (id_,)).fetchone()
        return row and np.frombuffer(row[0], np.float32).reshape(-1, DESCRIPTORS)

    def pitch(self, id_: int) -> Floats | None:
        """Hz for each 10 ms from the utterance's start, and 0 where there is no voicing."""
        frames = self.descriptors(id_)
        return None if frames is None else frames[:, PITCH]

    def lexical(self, bert: "Bert", passages: Sequence["Passage"]) -> Floats:
        """BERT's vectors, (passages, width). Each text is encoded once for each model."""
        keys = [hashlib.sha256(repr((bert.checkpoint.revision, passage)).encode()).digest() for passage in passages]
        found: dict[bytes, bytes] = {}
        for key in keys:
            found.update(self._store.execute("SELECT * FROM lexical WHERE key = ?", (key,)))
        if new := {key: passage for key, passage in zip(keys, passages, strict=True) if key not in found}:
            vectors = dict(zip(new, map(np.ndarray.tobytes, bert.encode(list(new.values()))), strict=True))
            self._put("lexical", list(vectors.items()))
            found |= vectors
        return np.stack([np.frombuffer(found[key], np.float32) for key in keys])

    def erase(self, ids: Iterable[int]) -> None:
        """Overwrite what was measured of these utterances, and all of BERT's vectors, which name no utterance."""
        for id_ in ids:
            # In a folder of an earlier release, the parts of a split hold copies of their source's embedding.
            self._store.execute(
                "DELETE FROM voices WHERE embedding = (SELECT embedding FROM voices WHERE id = ?)", (id_,)
            )
            self._store.execute("DELETE FROM links WHERE id = ?", (id_,))
            self._store.execute("DELETE FROM descriptors WHERE id = ?", (id_,))
        self._store.executescript("DELETE FROM lexical; VACUUM;")

    def close(self) -> None:
        if self._store is not self._first:
            with suppress(sqlite3.OperationalError):  # There may be room by now. The alarm has been raised.
                self._store.backup(self._first)
            self._first.close()
        self._store.close()

    def _put(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        try:
            for row in rows:
                self._store.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        except sqlite3.OperationalError as error:
            if not self._on_fault or self._store is not self._first:
                raise
            self._store = _connected(None)
            self._first.backup(self._store)
            self._on_fault(str(error))
            self._put(table, rows)


def _connected(path: Path | None) -> sqlite3.Connection:
    store = sqlite3.connect(path or ":memory:", isolation_level=None, check_same_thread=False)
    try:
        store.executescript(_SCHEMA)
    except sqlite3.Error:
        store.close()
        raise
    return store


def _voice(embedding: bytes, *rest: Any) -> VoicePrint:
    *values, links = rest
    return replace(VoicePrint(np.frombuffer(embedding, np.float32), *values), links=tuple(json.loads(links or "[]")))
