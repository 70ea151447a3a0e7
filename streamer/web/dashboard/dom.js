// Build the page from text nodes alone, so that nothing a person said or typed is ever read as markup.

export const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function put(parent, ...children) {
  parent.replaceChildren();
  fill(parent, {}, children);
}

/** A screen reader announces a live region again whenever it is written, even with the same text. */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function clock(seconds) {
  if (seconds == null) return "";
  return [seconds / 60, seconds % 60].map((part) => String(Math.floor(part)).padStart(2, "0")).join(":");
}

export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const shown = (measure, value) =>
  value?.toLocaleString("en", { minimumFractionDigits: measure.digits, maximumFractionDigits: measure.digits }) ?? "–";

let fading;

export function toast(message) {
  $("toast").textContent = message;
  $("toast").hidden = false;
  clearTimeout(fading);
  fading = setTimeout(() => ($("toast").hidden = true), 5000);
}

/** With `action`, the dialog asks: `accept` gets its fields if the person agrees. */
export function dialog(title, body, { action, danger, accept } = {}) {
  const close = () => $("dialog").close();
  const footer = html("footer", {},
    action && html("button", { class: danger ? "danger" : "primary" }, action),
    html("button", { type: "button", click: close, autofocus: danger || !action }, action ? "Cancel" : "Close"));
  const submit = (event) => {
    event.preventDefault();
    close();
    accept?.(event.target.elements);
  };
  put($("dialog"), html("form", { submit }, html("h2", { id: "dialog-title" }, title), body, footer));
  $("dialog").showModal();
}
