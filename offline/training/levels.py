"""The units that Table 2 of the paper compares: a sentence, a turn, two turns side by side, or an exchange."""

from collections.abc import Sequence
from typing import Literal

from asd_stream.models.audio import Floats
from asd_stream.models.score.card import TurnOrder, ZScores
from asd_stream.streamer.conversation.turns import Exchange, Turn
from asd_stream.streamer.scoring.features import acoustic_stream
from asd_stream.streamer.storage.evidence import Evidence

UnitLevel = Literal["sentence", "turn", "joint"]


def units_of(exchanges: Sequence[Exchange], level: UnitLevel, order: TurnOrder) -> list[Turn]:
    """An utterance stands for a sentence."""
    turns = [turn for each in exchanges for turn in (each.adult, each.child)[:: 1 if order == "adult-first" else -1]]
    return [(utterance,) for turn in turns for utterance in turn] if level == "sentence" else turns


def acoustic_rows(units: Sequence[Turn], evidence: Evidence, z_scores: ZScores) -> Floats:
    return acoustic_stream([(unit,) for unit in units], evidence, z_scores)[0]


def paired(rows: Floats, level: UnitLevel) -> Floats:
    """At the joint level, an exchange's two turns make one row."""
    return rows.reshape(len(rows) // 2, -1) if level == "joint" else rows
