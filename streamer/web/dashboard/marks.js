// Notes, activities, spans left out, and redaction.

import { $, clock, dialog, html, plural, put, toast, write } from "./dom.js";
import { playhead_s, playing } from "./player.js";
import { choose, send, session, watch } from "./session.js";

const USUAL = ["Set-up", "Break", "Parent interview", "Conversation", "Play", "Story"];

const openSpan = () => session.state.marks.find((mark) => mark.kind === "excluded" && mark.end_s == null);

/** Where a new mark goes. Null is now, which the server knows best, or no time at all in a transcript without any. */
function moment_s() {
  if (session.range) return session.range.start_s;
  if (!session.over) return null;
  const chosen = session.state.byId.get(session.chosen);
  return playing() ? playhead_s() : chosen ? chosen.start_s : session.state.length_s ? (playhead_s() ?? 0) : null;
}

function mark(kind, more = {}) {
  const text = $("mark-text").value.trim();
  if (!text && kind !== "excluded") {
    toast(kind === "note" ? "Type the note first." : "Type the activity's name first.");
    return $("mark-text").focus();
  }
  if (!send({ type: "marked", kind, text, start_s: moment_s(), ...more })) return;
  $("mark-text").value = "";
  if (session.range) choose(null);
}

$("marks").onsubmit = (event) => {
  event.preventDefault();
  mark("note");
};

$("add-activity").onclick = () => mark("activity");

$("exclude").onclick = () => {
  const open = openSpan();
  if (session.range || !open) return mark("excluded", { end_s: session.range?.end_s });
  const end_s = moment_s() ?? Math.max(open.start_s, session.state.length_s);
  if (end_s < open.start_s) return toast(`Choose a point after ${clock(open.start_s)}, where the span begins.`);
  send({ type: "marked", id: open.id, kind: "excluded", text: open.text, start_s: open.start_s, end_s });
};

$("redact").onclick = () => {
  const { start_s, end_s } = session.range ?? session.state.byId.get(session.chosen);
  const count = session.state.utterances.filter((each) => each.start_s < end_s && each.end_s > start_s).length;
  dialog(`Redact ${clock(start_s)} to ${clock(end_s)}?`, [
    html("p", {}, `This erases the span's audio and notes, and the words and features of ${plural(count, "utterance")}, from every file in the session's folder. `,
      html("b", {}, "It cannot be undone,"), " and neither can earlier corrections afterwards."),
    html("p", { class: "caution" }, session.about.own_audio
      ? "Exports, saved reports and backups elsewhere are not changed."
      : "A recording or transcript that the session was made from lies outside the folder and is not changed. Nor are exports, saved reports and backups."),
  ], { action: "Erase for good", danger: true, accept: () => send({ type: "redacted", start_s, end_s }) });
};

let offered = "";

watch((state) => {
  const { range, over } = session;
  const at_s = moment_s();
  $("marks").hidden = !session.about.controls;
  for (const control of $("marks").elements) control.disabled = control.type !== "text" && !session.controllable;
  $("add-activity").hidden = $("exclude").hidden = over && at_s == null;
  $("redact").hidden = !state.ended || (range ?? state.byId.get(session.chosen))?.start_s == null;
  const ending = !range && openSpan();
  write($("exclude"), ending ? "Count again" : "Leave out");
  $("exclude").classList.toggle("primary", Boolean(ending));
  const when = range ? `${clock(range.start_s)} to ${clock(range.end_s)}` : at_s != null ? `at ${clock(at_s)}` : "";
  write($("mark-time"), [when, ending && `left out since ${clock(ending.start_s)}`].filter(Boolean).join(", "));
  const names = [...new Set([...state.marks.filter((each) => each.kind !== "note").map((each) => each.text), ...USUAL])];
  if (offered !== (offered = names.join())) put($("mark-names"), names.map((value) => html("option", { value })));
}, ["level", "measures", "estimate"]);
