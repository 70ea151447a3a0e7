// Play the session's audio, once it has ended: a speaker beside a live microphone would be recorded.

import { $, toast, write } from "./dom.js";
import { address, changed, session, watch } from "./session.js";

const EDGE_S = 0.1;
const audio = new Audio();
let until_s = Infinity;

export const playing = () => !audio.paused;
export const playhead_s = () => (audio.src ? audio.currentTime : null);
export const audible = () => session.over && !session.about.no_audio && session.connection === "connected";

export function play(from_s, to_s = Infinity) {
  if (!audible() || from_s == null) return;
  if (!audio.src || audio.error) audio.src = address("audio");
  [audio.currentTime, until_s, audio.playbackRate] = [Math.max(0, from_s - EDGE_S), to_s + EDGE_S, +$("rate").value];
  audio.play().catch((error) => error.name === "AbortError" || toast("The audio could not be played."));
}

/** Stop, or play the chosen span or utterance. With `onward`, play on from there. */
export function toggle(onward = false) {
  if (session.over && session.about.no_audio) return toast(session.about.no_audio);
  if (playing()) return audio.pause();
  const span = session.range ?? session.state.byId.get(session.chosen);
  const resumes = onward && !session.range && audio.src && !audio.ended && !(audio.currentTime < span?.start_s);
  play(resumes ? audio.currentTime : (span?.start_s ?? 0), onward && !session.range ? Infinity : span?.end_s);
}

let ticking;

function tick() {
  clearTimeout(ticking);
  if (audio.currentTime >= until_s) audio.pause();
  if (playing()) ticking = setTimeout(tick, 50);
  changed("playhead");
}

audio.onplay = audio.onpause = tick;
$("play").onclick = () => toggle(true);
$("rate").onchange = () => (audio.playbackRate = +$("rate").value);

watch(() => {
  $("listening").hidden = !session.over;
  $("play").disabled = $("rate").disabled = !audible();
  $("listening").title = session.about.no_audio ?? "";
  write($("play"), playing() ? "■ Stop" : session.about.no_audio ? "No audio" : "▶ Play");
}, ["level"]);
