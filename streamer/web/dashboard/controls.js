// The bar's title and buttons: participant, pause, stop, transcribing again and the report.

import { $, dialog, html, toast, write } from "./dom.js";
import { address, send, session, watch } from "./session.js";

watch((state) => {
  const { about, over, controllable } = session;
  const { participant, age, visit } = state.facts;
  const title = [participant ?? "No participant code", age && `age ${+age.toFixed(1)}`, visit && `visit ${visit}`];
  write($("facts"), title.filter(Boolean).join(" · "));
  const name = state.started?.source === "demo" ? "Demo: synthetic voices" : state.started?.name;
  write($("source"), [name, about.created?.slice(0, 16).replace("T", " "), state.language, state.started?.tracks].filter(Boolean).join(" · "));

  $("to-list").hidden = !about.shelved;
  $("to-list").href = address("./", { session: "" });
  $("pause").hidden = over || !about.pausable;
  write($("pause"), state.paused ? "Resume" : "Pause");
  $("pause").classList.toggle("primary", state.paused);
  $("stop").hidden = over || !about.controls;
  $("discreet").hidden = over;
  $("again").hidden = !over || !about.controls || Boolean(about.no_audio) || state.started?.source === "transcript";
  const { done = 0, total = 0 } = state.retranscribed ?? {};
  write($("again"), done < total ? `Transcribed again: ${done} of ${total}` : "Transcribe again");
  for (const id of ["facts", "pause", "stop", "again"]) $(id).disabled = !controllable;
  $("report").hidden = Boolean(session.rater);
  $("report").disabled = session.connection !== "connected";
}, ["level"]);

export function askFacts() {
  const { participant, age } = session.state.facts;
  dialog("Participant", [
    html("label", {}, "Code", html("input", { name: "code", value: participant, maxlength: 200, autocomplete: "off" }),
      html("small", {}, "Use a study code, not a name.")),
    html("label", {}, "Age in years", html("input", { name: "age", value: age, type: "number", min: 0.1, max: 120, step: "any" })),
  ], {
    action: "Save",
    accept(fields) {
      const [code, years] = [fields.code.value.trim(), fields.age.valueAsNumber];
      if (code && code !== participant) send({ type: "participant_given", participant: code });
      if (years && years !== age) send({ type: "age_given", age: years });
    },
  });
}

$("facts").onclick = askFacts;

$("pause").onclick = () => send({ type: "paused", paused: !session.state.paused });

$("stop").onclick = () =>
  dialog("End the session?", html("p", {}, "What has been heard is analysed and saved. A session cannot be started again; to take a break, pause it."), {
    action: "End the session",
    danger: true,
    accept: () => session.over || send({ type: "stop" }),
  });

$("again").onclick = () =>
  dialog("Transcribe again?", html("p", {},
    "The best engine for the language hears the session again. Its first use downloads 2.5 GB. Roles, cuts and the words that you typed stay. ",
    "It can take as long as the session did, and you can go on correcting. Earlier corrections can then no longer be undone."), {
    action: "Transcribe again",
    accept: () => send({ type: "transcribe_again" }) && toast("Loading the models. The words will change as it goes."),
  });

$("report").onclick = () =>
  dialog("Report", [
    html("p", {}, "It opens in a new tab, to print or save. The session's folder keeps an up-to-date copy without the transcript, as report.html."),
    html("label", {}, html("input", { type: "checkbox", name: "transcript" }), "Include the transcript"),
  ], {
    action: "Open the report",
    accept: (fields) => open(address("report", fields.transcript.checked ? { transcript: 1 } : {}), "_blank", "noopener"),
  });
