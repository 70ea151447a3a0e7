// Correct the chosen utterance or the roles, by button or by key.

import { $, dialog, html, put, toast, write } from "./dom.js";
import { audible, toggle } from "./player.js";
import { changed, choose, send, session, watch } from "./session.js";
import { followLatest, move, nextDoubtful, rowOf } from "./transcript.js";

const chosen = () => session.state.byId.get(session.chosen);
const onChosen = (type, more) => () => chosen() && send({ type, id: session.chosen, ...more });
const setRole = (role) => onChosen("role_corrected", { role });
const nameExaminer = onChosen("voice_named", { role: "adult" });
const undo = () => (session.state.undoable ? send({ type: "undone" }) : toast("There is nothing to undo."));
const swap = () => send({ type: "roles_swapped" });
const tidy = (text) => text.trim().split(/\s+/).join(" ");

function edit(splitting) {
  const [utterance, row] = [chosen(), rowOf(session.chosen)];
  if (!utterance || !row || row.classList.contains("editing") || !session.controllable) return;
  const { id, text } = utterance;
  const cell = row.lastChild;
  const before = [...cell.childNodes];
  const box = html("textarea", { "aria-label": "What was said", maxlength: 10000, spellcheck: "false", dir: "auto" }, text);
  const leave = () => {
    row.classList.remove("editing");
    put(cell, before);
    $("scroller").focus({ preventScroll: true });
    changed("choice");
  };
  const save = () => send({ type: "words_edited", id, text: box.value }) && leave();
  const split = () => {
    const [first, second] = [box.value.slice(0, box.selectionStart), box.value.slice(box.selectionStart)];
    if (!first.trim() || !second.trim()) return toast("Put the cursor between two words.");
    const reworded = box.value !== text;
    if (reworded && !send({ type: "words_edited", id, text: box.value })) return;
    if (send({ type: "split", id, at: [...(reworded ? tidy(first) : first)].length })) leave();
  };
  box.onkeydown = (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    (event.key === "Escape" ? leave : splitting || event.shiftKey ? split : save)();
  };
  const button = (name, click, primary) => html("button", { class: primary && "primary", click }, name);
  row.classList.add("editing");
  put(cell, box, html("div", { class: "group" },
    button("Save", save, !splitting), button("Split at the cursor", split, splitting), button("Cancel", leave)));
  box.focus();
  box.selectionStart = box.selectionEnd = splitting ? middleOf(text) : text.length;
}

/** The sentence break, or else the space, that is nearest to the middle. */
function middleOf(text) {
  const places = (pattern) => [...text.matchAll(pattern)].map((found) => found.index + found[0].length);
  const distance = (at) => Math.abs(at - text.length / 2);
  const found = [places(/[.?!] +|[。？！](?=.)/g), places(/ +/g)].find((each) => each.length) ?? [text.length >> 1];
  return found.sort((first, second) => distance(first) - distance(second))[0];
}

/** Take the chosen utterance's start or end as that edge of the span. */
function pickEdge(edge) {
  const each = chosen();
  if (each?.start_s == null) return;
  const range = { start_s: each.start_s, end_s: each.end_s, ...session.range, [edge]: each[edge] };
  choose(each.id, range.start_s < range.end_s ? range : { start_s: each.start_s, end_s: each.end_s });
}

function step(by) {
  const { range } = session;
  if (move(by)) session.range = range;
}

const KEYS = [
  [["ArrowDown", "j"], "Next utterance", () => step(1)],
  [["ArrowUp", "k"], "Previous utterance", () => step(-1)],
  [["n"], "Next doubtful one", () => nextDoubtful(1)],
  [["p"], "Previous doubtful one", () => nextDoubtful(-1)],
  [[" "], "Hear it, or stop; with Shift, play on", (event) => toggle(event.shiftKey)],
  [["c"], "The child said it", setRole("child")],
  [["a"], "The adult said it", setRole("adult")],
  [["o"], "Somebody else said it", setRole("other")],
  [["x"], "This voice is the examiner", nameExaminer],
  [["Enter", "e"], "Edit the words; Enter saves, and confirms them if unchanged", () => edit(false)],
  [["s"], "Split: move the cursor, then Enter", () => edit(true)],
  [["m"], "Merge with the next", onChosen("merged")],
  [["Delete", "Backspace"], "Delete", onChosen("deleted")],
  [["u"], "Undo; Ctrl+Z too", undo],
  [["["], "Begin a span here, to leave out or redact", () => pickEdge("start_s")],
  [["]"], "End the span here", () => pickEdge("end_s")],
  [["t"], "Type a note, an activity or a reason", () => $("mark-text").focus()],
  [["/"], "Search; Enter goes to the next match", () => $("search").focus()],
  [["Escape"], "Choose nothing", followLatest],
  [["?"], "These shortcuts", help],
];

function help() {
  const name = (key) => ({ " ": "Space", ArrowDown: "↓", ArrowUp: "↑" })[key] ?? (key.length > 1 ? key : key.toUpperCase());
  dialog("Keyboard", html("table", {}, KEYS.map(([keys, what]) =>
    html("tr", {}, html("td", {}, keys.map((key) => [html("kbd", {}, name(key)), " "])), html("td", {}, what)))));
}

addEventListener("keydown", (event) => {
  const { target, ctrlKey, metaKey, altKey } = event;
  const key = event.key?.length === 1 ? event.key.toLowerCase() : event.key;
  const typing = target.closest("input:not([type=checkbox]), textarea, select");
  const pressing = target.closest("button, a, input") && [" ", "Enter"].includes(key);
  if (!session.about || typing || pressing || $("dialog").open || $("app").hidden) return;
  // Many keyboards need AltGr or Option for brackets, and Windows reports AltGr as Ctrl with Alt.
  const modified = (ctrlKey || metaKey || altKey) && !(altKey && "[]".includes(key));
  const action = modified ? key === "z" && !event.shiftKey && undo : KEYS.find(([keys]) => keys.includes(key))?.[2];
  if (!action) return;
  event.preventDefault();
  if (target.closest("button, a, input")) $("scroller").focus({ preventScroll: true });
  action(event);
});

for (const button of $("edit-bar").querySelectorAll("[data-role]")) button.onclick = setRole(button.dataset.role);
$("edit").onclick = () => edit(false);
$("split").onclick = () => edit(true);
$("merge").onclick = onChosen("merged");
$("delete").onclick = onChosen("deleted");
$("examiner").onclick = nameExaminer;
$("undo").onclick = undo;
$("swap").onclick = swap;
$("help").onclick = help;
$("lines").ondblclick = ({ target }) => target.closest(".utterance") && edit(false);

watch((state) => {
  const { controls } = session.about;
  $("undo").hidden = $("swap").hidden = !controls;
  $("edit-bar").hidden = !controls || !chosen();
  $("edit-hint").hidden = !controls || Boolean(chosen());
  write($("edit-hint"), `Click a line to ${audible() ? "hear and " : ""}correct it. Dotted words and roles are doubtful.`);
  for (const button of $("edit-bar").querySelectorAll("button")) {
    button.disabled = !session.controllable;
    if (button.dataset.role) button.setAttribute("aria-pressed", button.dataset.role === chosen()?.role);
  }
  $("undo").disabled = !state.undoable || !session.controllable;
  $("swap").disabled = !session.controllable;
}, ["level", "playhead", "measures", "estimate"]);
