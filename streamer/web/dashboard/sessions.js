// A folder of sessions: the list, and one participant's measures across visits.

import { $, clock, html, plural, put, shown, svg, write } from "./dom.js";
import { address, fetched } from "./session.js";

const LISTED = ["talk_share", "words_per_turn", "mlu_words"];
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const date = (row) => row.created?.slice(0, 10) ?? "";
const link = (row, text) => html("a", { href: address("./", { session: row.name }) }, text);
const headings = (...cells) => html("thead", {}, html("tr", {}, cells));
const heading = (text, number) => html("th", { scope: "col", class: number && "number" }, text);

function flags({ problem, cause, synthetic, corrected, quality }) {
  if (problem) return html("span", { class: "badge danger", title: cause }, problem);
  return [
    synthetic && html("span", { class: "badge" }, "Synthetic"),
    corrected.utterances > 0 && html("span", { class: "badge" }, `${corrected.utterances} corrected`),
    quality.doubtful_roles > 0 && html("span", { class: "badge warn" }, plural(quality.doubtful_roles, "doubtful role")),
    Object.keys(quality.alarms).length > 0 && html("span", { class: "badge warn" }, "Alarms"),
  ].map((badge) => badge && [badge, " "]);
}

function list({ rows, measures }) {
  const sought = $("filter").value.trim().toLowerCase();
  const found = rows.filter((row) => [row.name, row.participant, row.visit, date(row)].join(" ").toLowerCase().includes(sought));
  const columns = measures.filter((measure) => LISTED.includes(measure.name));
  const names = columns.map((each) => heading([html("span", { class: "role child" }, "child"), html("br"), `${each.label} ${each.unit}`], true));
  return [
    html("table", {},
      headings(["Session", "Participant", "Visit", "Made"].map((name) => heading(name)), heading("Age", true), heading("Length", true), names, heading("")),
      html("tbody", {}, found.map((row) => html("tr", {},
        html("th", { scope: "row" }, link(row, row.name)),
        html("td", {}, row.participant && html("a", { href: `#${encodeURIComponent(row.participant)}`, title: "Measures across visits" }, row.participant)),
        html("td", {}, row.visit),
        html("td", {}, date(row)),
        html("td", { class: "number" }, row.age && +row.age.toFixed(1)),
        html("td", { class: "number" }, clock(row.duration_s)),
        columns.map((measure) => html("td", { class: "number" }, shown(measure, row.measures?.child[measure.name].value))),
        html("td", {}, flags(row)))))),
    html("p", { class: "soft" }, found.length ? "Click a session to review it, or a participant for their measures across visits." : "No session matches."),
  ];
}

/** From zero, so that a small change looks small. */
function trend(values) {
  const known = values.map((value, at) => [at, value]).filter(([, value]) => value != null);
  if (known.length < 2) return null;
  const [low, high] = [Math.min, Math.max].map((extreme) => extreme(0, ...known.map(([, value]) => value)));
  const points = known.map(([at, value]) => [4 + (112 * at) / (values.length - 1), 22 - (18 * (value - low)) / (high - low || 1)]);
  return svg("svg", { class: "child", width: 120, height: 26, "aria-hidden": "true" },
    svg("polyline", { class: "trace", points: points.join(" ") }), points.map(([cx, cy]) => svg("circle", { cx, cy, r: 3 })));
}

function visits({ rows, measures }, participant) {
  const own = rows.filter((row) => row.participant === participant);
  // A file's date is that of its analysis, so age tells the order better where every visit has one.
  const aged = own.every((row) => row.age);
  own.sort((a, b) => (aged && a.age - b.age) || naturally(a.visit ?? "", b.visit ?? "") || naturally(a.created, b.created));
  const column = (row) => heading([link(row, row.visit ? `Visit ${row.visit}` : row.name), html("br"), row.age ? `age ${+row.age.toFixed(1)}, ` : "", clock(row.duration_s)], true);
  return [
    html("table", {},
      headings(heading("The child's measures"), own.map(column), heading("Across visits")),
      html("tbody", {}, measures.map((measure) => {
        const found = own.map((row) => row.measures[measure.sides[0]][measure.name]);
        return found.some(({ n }) => n) && html("tr", {},
          html("th", { scope: "row" }, html("details", {},
            html("summary", {}, measure.label, html("small", {}, ` ${measure.unit}`)), html("small", {}, measure.definition))),
          found.map(({ value, n }) => html("td", { class: "number" }, html("b", {}, shown(measure, value)), html("small", {}, ` n ${n}`))),
          html("td", {}, trend(found.map(({ value }) => value))));
      }))),
    html("p", { class: "soft" }, "Counts grow with a session's length, and every measure depends on the activities and the examiner. A dash means too small a sample."),
  ];
}

try {
  const listing = await fetched("sessions");
  listing.rows.sort((a, b) => naturally(a.name, b.name));
  const draw = () => {
    const participant = decodeURIComponent(location.hash.slice(1));
    [$("all").hidden, $("filter").hidden] = [!participant, Boolean(participant)];
    write($("heading"), participant ? `${participant} across visits` : "Sessions");
    write($("source"), `${listing.folder} · ${plural(listing.rows.length, "session")}`);
    put($("listing-view"), participant ? visits(listing, participant) : list(listing));
  };
  addEventListener("hashchange", draw);
  $("filter").oninput = draw;
  draw();
} catch (error) {
  put($("listing-view"), html("p", { class: "empty" }, error instanceof RangeError ? error.message : "asd-stream is not running."));
}
