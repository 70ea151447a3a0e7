// Say what the roles rest on. While they are in doubt, offer a clip of each voice and ask which is the examiner.

import { $, clock, html, plural, put, toast, write } from "./dom.js";
import { address, send, session, watch } from "./session.js";

const EARLY_LINES = 40; // A recording is decoded from its start, so an early clip is heard sooner.
const LONG_ENOUGH_S = 3;

function rolesText({ roles, corrections }) {
  const edits = corrections.filter((each) => each.made || each.type === "roles_swapped").length;
  const found = roles.voices === 1 ? "Only one voice has been heard."
    : roles.in_doubt ? "It is in doubt which voice is the child's."
    : roles.rests_on.length ? `Roles rest on ${roles.rests_on.join(", ")}.` : "";
  return edits ? `${found} ${plural(edits, "correction")}.` : found;
}

/** The line that best stands for each of the two voices, in the order spoken, so that neither hints at an answer. */
function samples(state) {
  const usable = (line) => state.counts(line) && !state.touched.has(line.id);
  const worth = (line) =>
    10 * line.role_confidence + Math.min(1, (line.end_s - line.start_s) / LONG_ENOUGH_S) + Boolean(line.text) - line.overlap;
  return ["child", "adult"]
    .map((role) => state.utterances.filter((line) => line.role === role && usable(line)).slice(0, EARLY_LINES))
    .flatMap((lines) => lines.sort((first, second) => worth(second) - worth(first)).slice(0, 1))
    .sort((first, second) => first.start_s - second.start_s);
}

let speaker, sounding;

async function hear(line) {
  speaker ??= new AudioContext();
  try {
    const response = await fetch(address("clip", { id: line.id }));
    if (!response.ok) return toast(await response.text());
    const buffer = await speaker.decodeAudioData(await response.arrayBuffer());
    sounding?.stop();
    sounding = new AudioBufferSourceNode(speaker, { buffer });
    sounding.connect(speaker.destination);
    sounding.start();
  } catch {
    toast("The clip could not be played.");
  }
}

function choice(line, at, unheard) {
  const voice = `voice ${at + 1}`;
  return html("li", {},
    html("button", { disabled: Boolean(unheard), title: unheard, "aria-label": `Play ${voice}`, click: () => hear(line) }, "▶"),
    html("q", { title: `At ${clock(line.start_s)}` }, line.text || "a sound with no words"),
    html("button", {
      "aria-label": `The examiner is ${voice}`,
      disabled: !session.controllable,
      click: () => send({ type: "voice_named", id: line.id, role: "adult" }),
    }, "The examiner"));
}

let offered = [];
let drawn = "";

watch((state) => {
  $("roles").hidden = !state.roles;
  const doubt = Boolean(state.roles?.in_doubt) && state.roles.voices > 1;
  if (state.roles) write($("roles-text"), rolesText(state));
  $("roles").classList.toggle("doubt", doubt);

  // The two stay put while they still stand for two voices, or a new line could slide in under a click.
  const kept = offered.map((line) => state.byId.get(line.id)).filter((line) => line && line.role !== "other" && state.counts(line));
  offered = !doubt ? [] : kept.length === 2 && kept[0].role !== kept[1].role ? kept : samples(state);
  $("which").hidden = offered.length < 2 || !session.about.controls;
  const recording = state.started?.source === "microphone" && !session.over && !state.paused;
  const unheard = session.about.no_audio ?? (recording ? "Pause to listen, or the microphone would record the clip." : null);
  write($("which-text"), `Which of these is the examiner?${recording && !session.about.no_audio ? " Pause to listen." : ""}`);
  const now = JSON.stringify([offered.map((line) => [line.id, line.text]), unheard, session.controllable]);
  if (drawn !== (drawn = now)) put($("which-voices"), offered.map((line, at) => choice(line, at, unheard)));
}, ["level", "playhead", "measures", "estimate", "provisional"]);
