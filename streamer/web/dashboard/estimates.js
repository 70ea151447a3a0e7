// Each item's distribution and course, with what they rest on. While blind, none of it is put in the page.

import { askFacts } from "./controls.js";
import { $, clock, dialog, html, plural, put, svg, write } from "./dom.js";
import { play } from "./player.js";
import { choose, send, session, watch } from "./session.js";

const BAR = 33;
const STATUSES = { withheld: "Withheld", provisional: "Provisional", final: "Final" };
const percent = (chance) => (chance < 0.005 ? "<1%" : `${Math.round(100 * chance)}%`);
const interval = (item) => [...new Set(item.interval)].join(" to ");

/** Filled bars are inside the interval. A total has too many codes to label each. */
function distribution({ probabilities, interval: [low, high] }, height) {
  const floor = height - 13;
  const many = probabilities.length > 4;
  const [step, top] = many ? [(4 * BAR) / probabilities.length, Math.max(...probabilities)] : [BAR, 1];
  return probabilities.map((chance, code) => {
    const [x, tall] = [step * (code + 0.45), Math.max(0.3, (chance / top) * (floor - 12))];
    return [
      svg("rect", { class: low <= code && code <= high ? "within" : "without", x: x - 0.36 * step, y: floor - tall, width: 0.72 * step, height: tall, rx: 1 }),
      !many && svg("text", { x, y: floor - tall - 3, "text-anchor": "middle" }, percent(chance)),
      (!many || code % 5 === 0) && svg("text", { x, y: height - 1, "text-anchor": "middle" }, code),
    ];
  });
}

function course(name, top, left, right, height) {
  const points = session.state.course.filter((point) => point.items[name]);
  const timed = points[0]?.at_s != null;
  const along = (point) => (timed ? point.at_s : point.exchanges);
  if (points.length < 2) return [];
  const [first, last, floor] = [along(points[0]), along(points.at(-1)), height - 14];
  const y = (code) => floor - (code / top) * (floor - 5);
  const x = (point) => left + ((along(point) - first) / (last - first || 1)) * (right - left);
  const line = (list, code) => list.map((point) => `${x(point).toFixed(1)},${y(code(point.items[name])).toFixed(1)}`).join(" ");
  const codes = Array.from({ length: top + 1 }, (_, code) => code).filter((code) => top < 4 || code % 5 === 0);
  const tick = (at) => (timed ? clock(at) : `exchange ${at}`);
  return [
    codes.map((code) => svg("path", { class: "grid", d: `M${left} ${y(code)}H${right}` })),
    (height > 80 ? codes : [0, top]).map((code) => svg("text", { x: left - 5, y: y(code) + 4, "text-anchor": "end" }, code)),
    svg("polygon", { class: "band", points: `${line(points, (item) => item.interval[1])} ${line(points.toReversed(), (item) => item.interval[0])}` }),
    svg("polyline", { class: "trace", points: line(points, (item) => item.expected) }),
    svg("text", { x: left, y: height - 1 }, tick(first)),
    svg("text", { x: right, y: height - 1, "text-anchor": "end" }, tick(last)),
  ];
}

function chart(name, item, width, height) {
  const chances = item.probabilities.map((chance, code) => `code ${code}: ${percent(chance)}`).join(", ");
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": chances },
    distribution(item, height), course(name, item.probabilities.length - 1, 4 * BAR + 22, width - 2, height));
}

function exchange({ utterances, share }) {
  const found = utterances.map((id) => session.state.byId.get(id)).filter(Boolean);
  const click = () => {
    $("dialog").close();
    choose(found[0].id);
    play(found[0].start_s, found.at(-1).end_s);
  };
  return found.length > 0 && html("div", {},
    html("button", { type: "button", class: "plain", click }, `${clock(found[0].start_s) || "Exchange"}: ${(100 * share).toFixed(1)}% of the weight`),
    found.map((each) => html("p", {}, html("span", { class: `role ${each.role}` }, each.role), ` ${each.text}`)));
}

function explain(name) {
  const { estimate } = session.state;
  const item = estimate.items[name];
  dialog(`${name}: ${session.about.items[name] ?? ""}`, [
    html("p", {}, "The expected code is ", html("b", {}, item.expected.toFixed(1)), `, and the 80% interval is ${interval(item)}. A higher code means more difficulty.`),
    chart(name, item, 476, 130),
    html("small", {}, "Left: the chance of each code, filled inside the interval. Right: the expected code and the interval through the session."),
    html("h3", {}, "What it rests on"),
    html("p", {}, `${plural(estimate.exchanges, "exchange")}. ${estimate.rests_on ?? ""}`),
    estimate.weights.map(exchange),
    html("p", { class: "caution" }, html("b", {}, estimate.notice), ` ${estimate.basis}`),
  ]);
  $("dialog").dataset.showsEstimate = "";
}

const title = (name) => html("span", {}, html("b", {}, name), html("small", {}, ` ${session.about.items[name] ?? ""}`));

const ageButton = (estimate) =>
  estimate?.needs_age && session.controllable && html("p", {}, html("button", { class: "primary", click: askFacts }, "Give the age"));

function contents(estimate) {
  const height = Math.round(Math.max(46, Math.min(84, ($("estimates").clientHeight - 215) / 4 - 35)));
  const width = Math.max(280, $("estimates").clientWidth - 24);
  return [
    html("p", { class: "caution" }, html("b", {}, estimate.notice), ` ${estimate.basis}`),
    estimate.reason && html("p", { class: "reason" }, html("b", {}, "Withheld. "), estimate.reason),
    ageButton(estimate),
    Object.entries(estimate.items).map(([name, item]) =>
      html("button", { class: "item", "data-item": name, title: "See what it rests on", click: () => explain(name) },
        title(name),
        html("span", {}, html("b", { class: "expected" }, item.expected.toFixed(1)), html("small", {}, ` (${interval(item)})`)),
        chart(name, item, width, height))),
    Object.entries(estimate.withheld_items).map(([name, reason]) => html("p", {}, title(name), html("br"), `Withheld. ${reason}`)),
    !estimate.reason && [
      html("p", {}, `${plural(estimate.exchanges, "exchange")}. ${estimate.rests_on ?? ""}`),
      html("p", { class: "soft" }, "Expected code (80% interval), chance of each code, and course. Higher means more difficulty."),
    ],
  ];
}

watch(({ estimate, blind, stale }) => {
  if (session.rater) return;
  $("blind").checked = blind;
  $("blind").disabled = !session.controllable;
  $("estimate-status").hidden = blind || !estimate;
  write($("estimate-status"), blind || !estimate ? "" : stale ? "Stale" : STATUSES[estimate.status]);
  $("estimate-status").className = stale ? "badge warn" : "badge";
  $("estimate-status").title = stale ? "Made before the latest correction" : "";
  $("estimates").classList.toggle("stale", stale);
  const focused = document.activeElement.dataset?.item;
  if (blind) put($("estimates"), html("div", { class: "empty" }, "Hidden here, in the terminal and in the report, so that whoever codes the session is not swayed.", ageButton(estimate)));
  else put($("estimates"), estimate ? contents(estimate) : html("div", { class: "empty" }, "None yet."));
  if (focused) $("estimates").querySelector(`[data-item="${CSS.escape(focused)}"]`)?.focus();
  if (blind && "showsEstimate" in $("dialog").dataset) $("dialog").close();
}, ["level", "playhead", "choice", "search", "scroll", "utterance", "measures"]);

$("dialog").addEventListener("close", () => delete $("dialog").dataset.showsEstimate);

$("blind").onclick = (event) => {
  event.preventDefault();
  if (!session.state.blind) return send({ type: "blinded", blind: true });
  dialog("Reveal the estimates?", html("p", {}, "If you will code this session, code it first. The log records that they were shown."), {
    action: "Reveal",
    accept: () => send({ type: "blinded", blind: false }),
  });
};
