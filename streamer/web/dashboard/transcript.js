// The transcript, with its notes and marks, its search, and moving through it.

import { $, clock, html, plural, put, write } from "./dom.js";
import { play, playhead_s, playing } from "./player.js";
import { changed, choose, send, session, watch } from "./session.js";

const MARKS = { note: "Note", activity: "Activity", excluded: "Left out", silent: "Gap" };
// How a run of characters is shown, by its look: a doubtful word, a match of the search, or a word's mark.
const LOOKS = {
  doubtful: ["span", { class: "doubtful", title: "Doubtful word" }],
  match: ["mark", {}],
  filler: ["i", { class: "uncounted", title: "Filler: not counted" }],
  fragment: ["i", { class: "uncounted", title: "Part of a word: not counted" }],
  retraced: ["i", { class: "uncounted", title: "Retraced: not counted" }],
};
const languageNames = new Intl.DisplayNames("en", { type: "language" });
const LONG = 200; // From this many lines on, those out of sight are not laid out.
const UNSEEN = ["level", "measures", "course", "playhead", "zoom", "alarm"];
const scroller = $("scroller");
let rows = new Map();
let [following, scrolledTo, place] = [true, null, 0];

const query = () => $("search").value.trim().toLowerCase();
const matches = (each) => each.text.toLowerCase().includes(query());
const unsureRole = (each) => each.role_confidence < session.about.doubtful_role;
const unsureWord = (word) => word.probability < session.about.doubtful_word;
const doubtful = (each) => (unsureRole(each) || each.words.some(unsureWord)) && session.state.counts(each);

export const rowOf = (id) => rows.get(id)?.node;

/** The text, cut wherever its look changes. */
function wordsOf({ text, words }) {
  const looks = Array(text.length).fill("");
  let at = 0;
  for (const word of words) {
    const bare = word.text.trim();
    const found = text.indexOf(bare, at);
    if (found < 0) continue;
    at = found + bare.length;
    looks.fill(word.mark ?? (unsureWord(word) ? "doubtful" : ""), found, at);
  }
  const [lower, sought] = [text.toLowerCase(), query()];
  for (at = sought ? lower.indexOf(sought) : -1; at >= 0; at = lower.indexOf(sought, at + sought.length)) {
    looks.fill("match", at, at + sought.length);
  }
  const parts = [];
  for (let start = 0, end = 1; start < text.length; end++) {
    if (looks[end] === looks[start]) continue;
    const part = text.slice(start, end);
    parts.push(looks[start] ? html(...LOOKS[looks[start]], part) : part);
    start = end;
  }
  return parts;
}

function utteranceRow(each, tags) {
  const sure = `${Math.round(100 * each.role_confidence)}% sure`;
  const wordless = html("span", { class: "wordless" }, each.kind === "vocalisation" ? "(vocalisation)" : "(no words)");
  return html("li", { class: tags.includes("left out") ? "utterance left-out" : "utterance", "data-id": each.id },
    html("time", {}, clock(each.start_s)),
    html("span", { class: `role ${each.role}`, title: sure }, unsureRole(each) ? html("span", { class: "doubtful" }, `${each.role}?`) : each.role),
    html("div", {},
      html("span", { class: "words", dir: "auto" }, each.text ? wordsOf(each) : wordless),
      tags.map((tag) => html("span", { class: "badge" }, tag))));
}

function markRow({ id, kind, text, start_s, end_s }) {
  const until = ["excluded", "silent"].includes(kind) && html("small", {}, end_s == null ? " from here on" : ` until ${clock(end_s)}`);
  return html("li", { class: `mark ${kind}` },
    html("time", {}, clock(start_s)),
    html("b", {}, MARKS[kind]),
    html("span", { dir: "auto" }, text, until),
    session.about.controls && kind !== "silent" && html("button", { class: "plain", click: () => send({ type: "unmarked", id }) }, "Remove"));
}

/** A row is built again only if what it shows has changed, so a long session costs no more than a short one. */
function drawRows(state) {
  const silent = state.silent.map((span) => ({ ...span, id: span.seq, kind: "silent", text: span.why }));
  const marks = [...state.marks, ...silent].sort((first, second) => first.start_s - second.start_s);
  const [before, sought] = [rows, query()];
  rows = new Map();
  const add = (key, source, look, build) => {
    const old = before.get(key);
    rows.set(key, old && ((old.source === source && old.look === look) || old.node.classList.contains("editing"))
      ? old : { source, look, node: build() });
  };
  const addMarks = (until_s) => {
    while (marks.length && marks[0].start_s <= until_s) {
      const mark = marks.shift();
      add(`mark ${mark.id}`, mark.seq, mark.end_s, () => markRow(mark));
    }
  };
  for (const each of state.byId.values()) {
    addMarks((each.start_s + each.end_s) / 2);
    const foreign = each.language && state.language && each.language !== state.language && `${languageNames.of(each.language)}: no words counted`;
    const tags = [state.touched.has(each.id) && "corrected", each.overlap && "overlap", foreign, !state.counts(each) && "left out"].filter(Boolean);
    add(each.id, each, `${tags} ${sought && matches(each) ? sought : ""}`, () => utteranceRow(each, tags));
  }
  addMarks(Infinity);
  for (const [key, old] of before) if (rows.get(key) !== old) old.node.remove();
  let next = $("lines").firstChild;
  for (const { node } of rows.values()) {
    if (node === next) next = node.nextSibling;
    else $("lines").insertBefore(node, next);
  }
  $("lines").classList.toggle("long", rows.size > LONG);
}

/** When the chosen utterance is split, merged or deleted, the one now in its place is chosen. */
function keepChoice(utterances) {
  if (session.chosen == null) return;
  const at = utterances.findIndex((each) => each.id === session.chosen);
  if (at >= 0) place = at;
  else choose(utterances[Math.min(place, utterances.length - 1)]?.id ?? null);
}

watch((state) => {
  const utterances = state.utterances;
  drawRows(state);
  keepChoice(utterances);
  $("lines").querySelector("[aria-current]")?.removeAttribute("aria-current");
  rowOf(session.chosen)?.setAttribute("aria-current", "true");
  if (session.chosen !== scrolledTo) reveal(rowOf((scrolledTo = session.chosen)));
  following &&= session.chosen == null && !session.about.reviewing;
  $("latest").hidden = following || session.over;

  write($("no-lines"), session.over ? "No speech was found." : state.estimate ? "Listening. What is said appears here." : "The models are loading. Nothing is lost meanwhile.");
  const count = utterances.filter(doubtful).length;
  write($("doubtful"), `Next doubtful (${count})`);
  $("doubtful").disabled = !count;
  write($("matches"), query() ? plural(utterances.filter(matches).length, "line") : "");
}, [...UNSEEN, "provisional"]);

watch((state) => {
  const words = !session.over && state.provisional;
  $("provisional").hidden = !words;
  $("no-lines").hidden = state.byId.size > 0 || Boolean(words);
  put($("provisional"), words && [
    html("time", {}, clock(words.start_s)), html("span", {}, "…"),
    html("div", {}, html("i", { dir: "auto" }, words.text), html("span", { class: "badge" }, "provisional"))]);
  if (following) scroller.scrollTop = scroller.scrollHeight;
  following &&= !session.over;
}, UNSEEN);

let sounding;

watch((state) => {
  const at_s = playhead_s();
  const now = playing() ? rowOf(state.utterances.find((each) => each.start_s <= at_s && at_s < each.end_s)?.id) : undefined;
  if (now === sounding) return;
  sounding?.classList.remove("playing");
  (sounding = now)?.classList.add("playing");
  if (!$("lines").querySelector(".editing")) reveal(now);
}, ["level"]);

/** Scrolls the transcript alone, never the page. Rows out of sight have only a guessed height, so it looks twice. */
function reveal(node, again = true) {
  if (!node) return;
  const [row, box] = [node.getBoundingClientRect(), scroller.getBoundingClientRect()];
  if (row.top >= box.top && row.bottom <= box.bottom) return;
  scroller.scrollTop += row.top - box.top - Math.max(0, box.height - row.height) / 2;
  if (again) requestAnimationFrame(() => requestAnimationFrame(() => reveal(node, false)));
}

/** Choose the next utterance that `fits`, forward or back. A search wraps round; plain moving does not. */
export function move(step, fits) {
  const all = session.state.utterances;
  const from = all.findIndex((each) => each.id === session.chosen);
  const start = from >= 0 ? from : step > 0 ? -1 : all.length;
  for (let at = start + step, left = all.length; left > 0; at += step, left--) {
    const each = all[fits ? (at + all.length) % all.length : at];
    if (!each || !fits || fits(each)) return each && (choose(each.id), each);
  }
}

export function nextDoubtful(step) {
  const found = move(step, doubtful);
  if (found) play(found.start_s, found.end_s);
}

$("lines").onclick = ({ target }) => {
  const row = target.closest(".utterance:not(.editing)");
  const each = row?.isConnected && session.state.byId.get(+row.dataset.id);
  if (!each) return;
  choose(each.id);
  play(each.start_s, each.end_s);
};

new ResizeObserver(() => changed("scroll")).observe(scroller);

let lastTop = 0;

scroller.onscroll = () => {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
  const now = atEnd ? session.chosen == null : following && scroller.scrollTop >= lastTop;
  lastTop = scroller.scrollTop;
  if (!session.over && following !== (following = now)) changed("scroll");
};

export function followLatest() {
  following = !session.over;
  choose(null);
}

$("latest").onclick = followLatest;
$("doubtful").onclick = () => nextDoubtful(1);
$("search").oninput = () => changed("search");
$("search").onkeydown = ({ key, shiftKey }) => {
  if (key === "Enter" && query()) move(shiftKey ? -1 : 1, matches);
  if (key === "Escape") scroller.focus();
};
