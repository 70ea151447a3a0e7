// How the recording stands: state, time, level, lag, connection and alarms, and the view that shows only those.

import { $, clock, html, put, write } from "./dom.js";
import { changed, connect, session, watch } from "./session.js";

const BEHIND_S = 10;
const CONNECTIONS = { connecting: "Connecting", connected: "Connected", lost: "Reconnecting", closed: "Closed", refused: "Refused" };
const dismissed = new Set();

function phase(state) {
  if (!session.about) return ["Not connected", "held"];
  if (state.ended) return [session.about.reviewing ? "Review" : "Ended", ""];
  if (session.about.reviewing) return ["Interrupted", "held"];
  if (session.connection !== "connected") return ["Not connected", "held"];
  if (state.paused) return ["Paused", "held"];
  if (state.started?.source === "microphone" && session.about.controls) return ["Recording", "running"];
  return [state.level || !session.about.controls ? "Playing" : "Analysing", ""];
}

function wordlessRoles(state) {
  const seconds = (lines) => lines.reduce((sum, line) => sum + line.end_s - line.start_s, 0);
  return ["child", "adult"].filter((role) => {
    const lines = state.utterances.filter((line) => line.role === role && state.counts(line));
    const wordless = lines.filter((line) => line.kind === "vocalisation");
    return wordless.length >= session.about.wordless.lines && seconds(wordless) > session.about.wordless.share * seconds(lines);
  });
}

/** Each is an alarm's event, or shaped like one. */
function alarms(state) {
  const found = [...state.alarms.values()]
    .map((alarm) => ({ ...alarm, active: alarm.active && (!session.over || alarm.at_s == null) }))
    .filter((alarm) => alarm.active || !dismissed.has(alarm.seq));
  const again = ["Try again", connect];
  if (session.connection === "refused") found.push({ active: true, message: session.problem, button: again });
  if (session.connection === "lost") {
    found.push({ active: true, message: "The page has lost the session and is trying to reconnect. Check the terminal." });
  }
  if (session.connection === "closed") {
    const next = session.about.controls ? " To hear or correct it, run asd-stream review on its folder." : "";
    found.push({ message: `asd-stream has quit, so this page no longer changes.${next}`, button: again });
  }
  if (session.about?.reviewing && !state.ended) {
    found.push({ message: "This session was interrupted. Close the review and run asd-stream finish on its folder to analyse the rest." });
  }
  for (const role of session.about ? wordlessRoles(state) : []) {
    const message = `Much of what the ${role} said has no words. The voice may be too quiet or unclear, and counts of words too low.`;
    if (!dismissed.has(role)) found.push({ message, seq: role });
  }
  if (state.ended && !state.byId.size && !state.undoable) found.push({ message: "No speech was found in this recording." });
  if (state.paused && !session.over) found.push({ message: "Paused. Nothing is being recorded." });
  return found;
}

function banner({ active, message, at_s, seq, button }) {
  const dismiss = () => dismissed.add(seq) && changed("alarm");
  const [name, click] = button ?? (seq && !active ? ["Dismiss", dismiss] : []);
  return html("p", { class: active ? "alarm active" : "alarm" },
    html("b", {}, active ? "⚠ Alarm" : "Notice", at_s != null && ` at ${clock(at_s)}`),
    html("span", {}, message),
    name && html("button", { class: "plain", click }, name));
}

let banners = "";

watch((state) => {
  const [name, look] = phase(state);
  const running = session.about && !session.over && state.level;
  for (const prefix of ["", "discreet-"]) {
    write($(`${prefix}state`), name);
    $(`${prefix}state`).className = `state ${look}`;
    write($(`${prefix}clock`), state.length_s || running ? clock(state.length_s) : "");
    $(`${prefix}level`).value = running && !state.paused ? state.level.peak_db : -60;
  }
  $("app").classList.toggle("unloaded", !session.about);
  $("input").hidden = !running;
  write($("lag"), running ? `Lag ${state.level.lag_s.toFixed(1)} s` : "");
  $("lag").classList.toggle("behind", state.level?.lag_s > BEHIND_S);
  write($("connection"), CONNECTIONS[session.connection]);
  $("connection").className = session.connection;

  const found = alarms(state);
  if (banners !== (banners = JSON.stringify(found))) put($("alarms"), found.map(banner));
  const urgent = found.filter((alarm) => alarm.active);
  write($("discreet-alarm"), urgent.map((alarm) => `⚠ ${alarm.message}`).join(" "));
  document.title = `${urgent.length ? "⚠ Alarm" : name} · asd-stream`;
}, [], true);

// It is in the address, so that reloading the page does not show the family the dashboard.
function showView() {
  const discreet = location.hash === "#recording";
  [$("app").hidden, $("discreet-view").hidden] = [discreet, !discreet];
  changed("view");
}

$("discreet").onclick = () => (location.hash = "recording");
$("leave-discreet").onclick = () => (location.hash = "");
addEventListener("hashchange", showView);
showView();
