// The measures of the session or of one activity, each with its sample size and, a click away, its definition.

import { $, html, put, shown } from "./dom.js";
import { changed, session, watch } from "./session.js";

const cells = [];
let activities = "";

function rowsOf(measure) {
  const needs = measure.minimum > 1 ? `; it is blank below ${measure.minimum}` : "";
  const definition = html("tr", { class: "definition", hidden: true },
    html("td", { colspan: 3 }, `${measure.definition} n counts ${measure.sample}${needs}.`));
  const click = ({ currentTarget }) => currentTarget.setAttribute("aria-expanded", !(definition.hidden = !definition.hidden));
  const row = html("tr", { "data-measure": measure.name },
    html("th", { scope: "row" }, html("button", { class: "plain", "aria-expanded": "false", title: "Show the definition", click },
      measure.label, measure.unit && html("small", {}, ` ${measure.unit}`), html("small", { class: "writers" }))));
  for (const side of measure.sides) {
    const cell = html("td", side === "both" ? { class: "together", colspan: 2 } : { class: "number" });
    row.append(cell);
    cells.push({ measure, side, cell, row });
  }
  return [row, definition];
}

function build(measures) {
  const role = (name) => html("th", { class: "number", scope: "col" }, html("span", { class: `role ${name}` }, name));
  put($("measures"),
    html("thead", {}, html("tr", {}, html("th", {}, html("small", {}, "Click for a definition")), role("child"), role("adult"))),
    [...Map.groupBy(measures, (measure) => measure.group)].map(([group, members]) =>
      html("tbody", {}, html("tr", { class: "heading" }, html("th", { colspan: 3 }, group)), members.map(rowsOf))));
}

function offerActivities(state) {
  const names = [...new Set(state.marks.filter((mark) => mark.kind === "activity" && mark.text).map((mark) => mark.text))];
  $("activity").hidden = !names.length || $("measures").hidden;
  if (activities === (activities = JSON.stringify(names))) return;
  const picked = $("activity").value;
  put($("activity"), ["", ...names].map((value) => html("option", { value, selected: value === picked }, value || "Whole session")));
}

watch((state) => {
  if (!cells.length) build(session.about.measures);
  offerActivities(state);
  const found = state.measures.get($("activity").value || null);
  for (const { measure, side, cell, row } of cells) {
    const { value, n } = found?.[side][measure.name] ?? { value: null, n: 0 };
    const lacking = value == null && n < measure.minimum;
    cell.title = lacking ? `Needs ${measure.minimum} ${measure.sample}` : `From ${n} ${measure.sample}`;
    put(cell, html("b", {}, shown(measure, value)), html("small", {}, side === "both" && "together, ", lacking && measure.minimum > 1 ? `${n}/${measure.minimum}` : `n ${n}`));
    if (["um", "uh"].includes(measure.name)) {
      const writers = found?.fillers_from ?? [];
      row.hidden = !writers.length && state.started?.source !== "transcript";
      put(row.querySelector(".writers"), writers.length > 0 && ` by ${writers.join(" and ")}`);
    }
  }
}, ["level", "playhead", "zoom", "choice", "search", "scroll"]);

$("activity").onchange = () => changed("activity");
