// Who spoke when, in two lanes. Click to hear, drag to pick a span.

import { $, clock, put, svg } from "./dom.js";
import { play, playhead_s, playing } from "./player.js";
import { changed, choose, session, watch } from "./session.js";

const [LEFT, TOP, BOTTOM] = [44, 20, 82];
const LANES = { adult: [TOP + 2, 25], other: [TOP + 28, 6], child: [TOP + 35, 25] };
const TICKS_S = [2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200];
const chart = $("timeline");
const view = { from_s: 0, span_s: 60, width: 0, followed: null };

const x = (at_s) => LEFT + Math.min(1, Math.max(0, (at_s - view.from_s) / view.span_s)) * view.width;
const inView = (span) => span.start_s <= view.from_s + view.span_s && (span.end_s ?? Infinity) >= view.from_s;

function boxes(spans, [y, height], attributes) {
  const box = ({ start_s, end_s }) => {
    const [left, right] = [x(start_s), x(end_s ?? session.state.length_s)];
    return `M${left.toFixed(1)} ${y}h${Math.max(0.6, right - left).toFixed(1)}v${height}H${left.toFixed(1)}z`;
  };
  return svg("path", { ...attributes, d: spans.filter(inView).map(box).join("") });
}

/** Zoomed in, the view keeps up with the present, the audio or the choice, whichever last moved. */
function frame(state) {
  const zoom_s = +$("zoom").value;
  view.span_s = zoom_s || (session.over ? state.length_s : Math.ceil((state.length_s + 1) / 60) * 60) || 60;
  view.width = chart.clientWidth - LEFT - 20;
  const chosen_s = state.byId.get(session.chosen)?.start_s;
  const focus_s = playing() ? playhead_s() : (chosen_s ?? (session.over ? null : state.length_s));
  if (focus_s != null && focus_s !== view.followed && (focus_s < view.from_s || focus_s > view.from_s + 0.97 * view.span_s)) {
    view.from_s = focus_s - view.span_s / 4;
  }
  view.followed = focus_s;
  view.from_s = zoom_s ? Math.max(0, Math.min(view.from_s, state.length_s - (session.over ? zoom_s : zoom_s / 4))) : 0;
  $("earlier").hidden = $("later").hidden = !zoom_s;
}

function ticks() {
  const step_s = TICKS_S.find((each) => (view.width * each) / view.span_s > 70) ?? view.span_s;
  const found = [];
  for (let at_s = Math.ceil(view.from_s / step_s) * step_s; at_s <= view.from_s + view.span_s; at_s += step_s) {
    found.push(svg("path", { class: "grid", d: `M${x(at_s)} ${TOP}V${BOTTOM + 3}` }));
    found.push(svg("text", { x: x(at_s), y: BOTTOM + 15, "text-anchor": "middle" }, clock(at_s)));
  }
  return found;
}

/** A name that is cut off at the end of its span. */
const label = ({ start_s, end_s }, y, name, attributes = {}) =>
  svg("svg", { x: x(start_s) + 5, y, width: Math.max(0, x(end_s ?? Infinity) - x(start_s) - 7), height: 16 },
    svg("text", { y: 12, ...attributes }, name));

function marks(state) {
  const ofKind = (kind) => state.marks.filter((mark) => mark.kind === kind && mark.start_s != null);
  const activities = ofKind("activity").map((mark, at, all) => ({ ...mark, end_s: all[at + 1]?.start_s })).filter(inView);
  const notes = ofKind("note").filter((mark) => inView({ ...mark, end_s: mark.start_s }));
  return [
    boxes(ofKind("excluded"), [TOP, BOTTOM - TOP], { fill: "url(#hatch)" }),
    activities.map((each) => each.start_s >= view.from_s && svg("path", { class: "activity", d: `M${x(each.start_s)} 3V${BOTTOM}` })),
    activities.map((each) => label(each, 2, each.text, { class: "name" })),
    notes.map((each) => svg("path", { class: "note", d: `M${x(each.start_s)} ${TOP + 4}l-6 -9h12z` }, svg("title", {}, each.text))),
  ].flat();
}

watch((state) => {
  const utterances = state.utterances;
  const untimed = utterances.length > 0 && utterances[0].start_s == null;
  chart.toggleAttribute("hidden", ($("zooming").hidden = untimed));
  if (untimed || !chart.clientWidth) return;
  frame(state);
  const chosen = state.byId.get(session.chosen);
  const at_s = playhead_s();
  const sure = (each) => each.role_confidence >= session.about.doubtful_role;
  put(chart,
    svg("pattern", { id: "hatch", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
      svg("rect", { width: 6, height: 6, fill: "var(--card)", opacity: 0.6 }),
      svg("rect", { width: 1.2, height: 6, fill: "var(--edge)" })),
    [["adult", "Adult"], ["child", "Child"]].map(([role, name]) => [
      svg("rect", { class: "lane", x: LEFT, y: LANES[role][0], width: view.width, height: LANES[role][1], rx: 3 }),
      svg("text", { class: role, y: LANES[role][0] + 17 }, name),
    ]),
    ticks(),
    boxes(state.silent, [TOP, BOTTOM - TOP], { class: "silent" }),
    state.silent.filter((span) => inView(span) && x(span.end_s ?? state.length_s) - x(span.start_s) > 7 * span.why.length + 8)
      .map((span) => label(span, TOP + 6, span.why, { class: "name" })),
    Object.entries(LANES).map(([role, lane]) => [
      boxes(utterances.filter((each) => each.role === role && sure(each)), lane, { class: `speech ${role}` }),
      boxes(utterances.filter((each) => each.role === role && !sure(each)), lane, { class: `unsure ${role}` }),
    ]),
    marks(state),
    chosen && boxes([chosen], LANES[chosen.role], { class: "picked" }),
    session.range && boxes([session.range], [TOP, BOTTOM - TOP], { class: "range" }),
    at_s != null && inView({ start_s: at_s, end_s: at_s }) && svg("path", { class: "playhead", d: `M${x(at_s)} ${TOP - 3}V${BOTTOM + 3}` }));
}, ["measures", "estimate", "course"]);

function timeAt(event) {
  const share = (event.clientX - chart.getBoundingClientRect().left - LEFT) / view.width;
  return +Math.min(session.state.length_s, Math.max(0, view.from_s + share * view.span_s)).toFixed(2);
}

let press = null;

chart.onpointerdown = (event) => {
  press = { at_s: timeAt(event), x: event.clientX, dragged: false };
  chart.setPointerCapture(event.pointerId);
};

chart.onpointermove = (event) => {
  if (!press || !(press.dragged ||= Math.abs(event.clientX - press.x) > 4)) return;
  const ends = [press.at_s, timeAt(event)];
  choose(null, { start_s: Math.min(...ends), end_s: Math.max(...ends) });
};

chart.onpointerup = () => {
  if (press && !press.dragged) {
    const { utterances } = session.state;
    choose((utterances.find((each) => each.end_s >= press.at_s) ?? utterances.at(-1))?.id ?? null);
    play(press.at_s);
  }
  press = null;
};

chart.onpointercancel = () => (press = null);

function pan(share) {
  view.from_s += share * view.span_s;
  changed("zoom");
}

$("earlier").onclick = () => pan(-0.75);
$("later").onclick = () => pan(0.75);
$("zoom").onchange = () => {
  view.followed = null;
  pan(0);
};
addEventListener("resize", () => pan(0));
