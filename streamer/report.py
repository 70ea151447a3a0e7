"""`report.html`: one self-contained page."""

import json
from html import escape
from typing import Any

from asd_stream.streamer.record import Record
from asd_stream.streamer.summary import summary_of


def render_report(record: Record, description: dict[str, Any]) -> str:
    body = json.dumps(summary_of(record) | {"models": description.get("models")}, indent=2, ensure_ascii=False)
    return f'<!doctype html><meta charset="utf-8"><title>Session report</title><pre>{escape(body)}</pre>\n'
