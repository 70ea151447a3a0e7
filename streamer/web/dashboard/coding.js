// A rater's own codes, on a page that holds neither the estimates nor the others' codes; and the consensus.

import { $, dialog, html, put, toast, write } from "./dom.js";
import { address, fetched, send, session, watch } from "./session.js";

const NOT_SEVERITIES = [7, 8, 9];
let consensus = false;
let savingAfter = null; // The latest `coded` event at the time of Save.
let begun = false;

function itemField(name, allowed, given) {
  const options = ["", ...allowed, ...NOT_SEVERITIES].map((code) => html("option", { value: code, selected: code === given }, code === "" ? "–" : code));
  return html("label", {}, html("span", {}, html("b", {}, name), html("small", {}, ` ${session.about.items[name]}`)), html("select", { name }, options));
}

function otherField(name = "", given = null) {
  return html("div", { class: "other-item" },
    html("input", { value: name, maxlength: 40, pattern: "[\\p{L}\\p{N}_][\\p{L}\\p{N}_ .\\-]*", placeholder: "Another item or a total", "aria-label": "Another item or a total" }),
    html("input", { value: given, type: "number", min: 0, max: 60, "aria-label": "Its code" }));
}

function save(event) {
  event.preventDefault();
  const chosen = [...event.target.querySelectorAll("select")].map((field) => [field.name, field.value]);
  const typed = [...event.target.querySelectorAll(".other-item")].map(({ children: [name, code] }) => [name.value.trim(), code.value]);
  const filled = [...chosen, ...typed].filter(([, code]) => code !== "");
  const names = filled.map(([name]) => name.toLowerCase());
  if (names.includes("") || new Set(names).size < names.length) return toast("Give each code a name of its own.");
  savingAfter = session.state.coded;
  send({ type: "codes_given", rater: consensus ? null : session.rater, codes: Object.fromEntries(filled.map(([name, code]) => [name, +code])) });
}

function comparison(ratings, names) {
  return html("table", {},
    html("thead", {}, html("tr", {}, html("th"), ratings.map(({ rater }) => html("th", { class: "number", scope: "col" }, rater)))),
    html("tbody", {}, names.map((name) => html("tr", {},
      html("th", { scope: "row" }, name, new Set(ratings.map(({ codes }) => codes[name] ?? null)).size > 1 && [" ", html("span", { class: "badge warn" }, "differs")]),
      ratings.map(({ codes }) => html("td", { class: "number" }, codes[name] ?? "–"))))));
}

function askConsensus() {
  dialog("Show every rater's codes?", html("p", {}, "Do this only when all of the raters have entered theirs."), {
    action: "Show them",
    accept() {
      consensus = true;
      drawForm();
    },
  });
}

async function drawForm(message = "") {
  const { raters, ratings, has_consensus } = await fetched("codes", consensus ? { consensus: 1 } : {});
  const own = ratings.find(({ rater }) => !consensus || rater == null)?.codes ?? {};
  const names = [...new Set([...Object.keys(session.about.codes), ...ratings.flatMap(({ codes }) => Object.keys(codes))])];
  const more = html("button", { type: "button", class: "plain", click: () => more.before(otherField()) }, "Add another item or a total");
  write($("coding-title"), consensus ? "Consensus" : `Codes by ${session.rater}`);
  put($("coding-form"),
    consensus && comparison(ratings.filter(({ rater }) => rater != null), names),
    html("form", { submit: save, input: () => write($("saved"), "Not saved yet.") },
      names.map((name) => (name in session.about.codes ? itemField(name, session.about.codes[name], own[name]) : otherField(name, own[name]))),
      more,
      html("div", { class: "group" }, html("button", { class: "primary" }, consensus ? "Save the consensus" : "Save my codes"), html("small", { id: "saved", role: "status" }, message))),
    html("p", { class: "soft" }, raters.length ? `Coded by ${raters.join(", ")}.` : "Nobody has coded this session yet.", has_consensus && " It has a consensus."),
    !consensus && html("p", { class: "soft" }, "This page shows neither the estimates nor the other raters' codes."),
    !consensus && raters.length > 1 && ratings.length > 0 && html("p", {}, html("button", { click: askConsensus }, "Enter the consensus")));
}

watch(({ coded }) => {
  $("code").hidden = !session.over || !session.about.controls || Boolean(session.rater);
  if (session.rater && !begun) drawForm();
  else if (savingAfter != null && coded > savingAfter) {
    savingAfter = null;
    drawForm("Saved.");
  }
  begun = true;
}, ["level", "playhead"]);

$("estimates-card").hidden = Boolean(session.rater);
$("coding").hidden = !session.rater;
$("leave-coding").href = address("./", { rater: "" });
$("code").onclick = () =>
  dialog("Enter codes", html("label", {}, "The rater's name or initials", html("input", { name: "rater", required: true, maxlength: 100, autocomplete: "off", autofocus: true }),
    html("small", {}, "The page that opens shows neither the estimates nor other raters' codes.")), {
    action: "Open",
    accept: ({ rater }) => location.assign(address("./", { rater: rater.value })),
  });
