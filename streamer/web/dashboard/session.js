// The page's one link to the server, and what every view shares. It reads the log so far, then follows it.

import { toast } from "./dom.js";
import { SessionState } from "./state.js";

const RETRY_MS = 1000;
const REFUSED = 1008;

export const session = {
  /** Whose codes this page is for. Such a page shows no estimates. */
  rater: new URLSearchParams(location.search).get("rater")?.trim() || null,
  about: null,
  state: new SessionState(),
  /** connecting, connected, lost (it keeps trying), closed (the program has quit) or refused. */
  connection: "connecting",
  problem: "",
  /** The chosen utterance's id, and the span dragged out on the timeline. */
  chosen: null,
  range: null,

  get controllable() {
    return this.about?.controls && this.connection === "connected";
  },
  /** The audio has ended, or the session was opened from its folder. */
  get over() {
    return this.about?.reviewing || Boolean(this.state.ended);
  },
};

export function address(path, extra = {}) {
  return `${path}?${new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(location.search)), ...extra })}`;
}

const views = [];
const changes = new Set();
let pending = null;

/** Draw at the next frame after any change but those that the view `ignores`: if `early`, even before the log has come. */
export function watch(draw, ignores = [], early = false) {
  views.push({ draw, ignores, early });
}

export function changed(what) {
  // A hidden tab gets no frames, and its title must still show an alarm.
  if (!pending) pending = [requestAnimationFrame(drawAll), setTimeout(drawAll, 500)];
  changes.add(what);
}

function drawAll() {
  cancelAnimationFrame(pending[0]);
  clearTimeout(pending[1]);
  pending = null;
  const all = [...changes];
  changes.clear();
  for (const { draw, ignores, early } of views) {
    if ((early || session.about) && all.some((what) => !ignores.includes(what))) draw(session.state);
  }
}

export function choose(id, range = null) {
  Object.assign(session, { chosen: id, range });
  changed("choice");
}

let socket;

/** Returns whether it went. */
export function send(command) {
  const open = session.controllable && socket.readyState === WebSocket.OPEN;
  if (open) socket.send(JSON.stringify(command));
  else toast("The page is not connected to the session, so nothing was changed.");
  return open;
}

export async function fetched(path, extra) {
  const response = await fetch(address(path, extra));
  if (!response.ok) throw new RangeError(await response.text());
  return response.json();
}

function become(connection, problem = "") {
  Object.assign(session, { connection, problem });
  changed("connection");
}

export async function connect() {
  try {
    const about = await fetched("about");
    if (!session.about) for (const event of await fetched("events", { brief: 1 })) session.state.apply(event);
    else if (about.created !== session.about.created || about.folder !== session.about.folder) return location.reload();
    session.about = about;
  } catch (error) {
    if (error instanceof RangeError) return become("refused", error.message);
    become("lost");
    return setTimeout(connect, RETRY_MS);
  }
  changed("log");
  follow();
}

function follow() {
  const url = new URL(address("ws", { after: session.state.seq }), location.href);
  url.protocol = url.protocol.replace("http", "ws");
  socket = new WebSocket(url);
  socket.onopen = () => become("connected");
  socket.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    if (event.type === "redacted") return location.reload();
    session.state.apply(event);
    changed(event.type);
  };
  socket.onclose = ({ code, reason }) => {
    if (code === REFUSED) {
      toast(reason);
      follow();
    } else if (code === 1000) {
      become("closed");
    } else {
      become("lost");
      setTimeout(connect, RETRY_MS);
    }
  };
}
