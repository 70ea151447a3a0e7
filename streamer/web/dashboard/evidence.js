// What the child's turns do: each observation's count and, a click away, its examples to play. It is never hidden.

import { $, clock, html, plural, put } from "./dom.js";
import { play } from "./player.js";
import { changed, choose, session, watch } from "./session.js";

const opened = new Set();
let drawn = [];

/** In the order spoken or, for runs, with the child's longest first. */
function examplesOf({ name, runs }, exchanges) {
  const found = [];
  exchanges.forEach((each, at) => {
    if (!each.shows.includes(name)) return;
    if (runs && exchanges[at - 1]?.shows.includes(name)) found.at(-1).push(each);
    else found.push([each]);
  });
  return runs ? found.sort((first, second) => wordsIn(second) - wordsIn(first)) : found;
}

const wordsIn = (run) => run.reduce((sum, each) => sum + each.child_words, 0);

function example(run, state) {
  const lines = (exchange) => exchange.utterances.map((id) => state.byId.get(id)).filter(Boolean);
  const [first, last] = [lines(run[0]), lines(run.at(-1))];
  if (!first.length || !last.length) return null;
  const click = () => {
    choose(first[0].id);
    play(first[0].start_s, last.at(-1).end_s);
  };
  const length = run.length > 1 ? `, ${plural(run.length, "exchange")}, ${plural(wordsIn(run), "word")}` : "";
  return html("li", {},
    html("button", { class: "plain", click }, `▶ ${clock(first[0].start_s) || "Show"}${length}`),
    [...Map.groupBy(first, (line) => line.role)].map(([role, said]) =>
      html("p", { dir: "auto" }, html("span", { class: `role ${role}` }, role), ` ${said.map((line) => line.text).join(" ")}`)));
}

function entry(observation, state) {
  const { name, label, sample, definition } = observation;
  const { value, n } = state.observations[name];
  const click = () => {
    if (!opened.delete(name)) opened.add(name);
    changed("evidence");
  };
  return html("div", { "data-observation": name },
    html("button", { class: "plain row", "data-name": name, "aria-expanded": String(opened.has(name)), click },
      html("span", {}, label), html("b", {}, value), html("small", {}, `of ${n} ${sample}`)),
    opened.has(name) && [html("p", { class: "soft" }, definition), html("ol", {}, examplesOf(observation, state.exchanges).map((run) => example(run, state)))]);
}

watch((state) => {
  if ($("evidence").hidden) return;
  // Drawn again only if something in it has changed, or a click could fall between two drawings.
  const now = [state.exchanges, [...opened].join(), opened.size && state.seq];
  if (now.every((each, at) => each === drawn[at])) return;
  drawn = now;
  const focused = document.activeElement.dataset?.name;
  put($("evidence"), state.exchanges.length
    ? [session.about.observations.map((each) => entry(each, state)), html("p", { class: "soft" }, "A model tags each exchange from its words, and makes mistakes. Listen before you code.")]
    : html("p", { class: "empty" }, session.over ? "None. Either there was no exchange, or the session needs asd-stream rescore." : "None yet."));
  if (focused) $("evidence").querySelector(`[data-name="${focused}"]`)?.focus();
}, ["level", "playhead", "zoom", "choice", "search", "scroll", "provisional"]);

for (const shown of ["measures", "evidence"]) {
  $(`show-${shown}`).onclick = () => {
    for (const each of ["measures", "evidence"]) {
      $(each).hidden = each !== shown;
      $(`show-${each}`).setAttribute("aria-pressed", each === shown);
    }
    changed("evidence");
  };
}
