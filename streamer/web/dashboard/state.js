// The session as it stands after the events so far. The server works out what each correction does.

const CORRECTIONS = new Set([
  "role_corrected", "voice_named", "roles_swapped", "words_edited", "split", "merged", "deleted",
  "age_given", "participant_given", "marked", "unmarked",
]);

export class SessionState {
  seq = 0;
  started = null;
  given = {};
  language = null;
  byId = new Map();
  provisional = null;
  roles = null;
  measures = new Map();
  exchanges = [];
  observations = {};
  estimate = null;
  course = [];
  stale = false;
  corrections = [];
  undoable = 0;
  marks = [];
  touched = new Set();
  blind = false;
  level = null;
  paused = false;
  silent = [];
  alarms = new Map();
  retranscribed = null;
  coded = 0;
  ended = null;
  reached_s = 0;

  get utterances() {
    return [...this.byId.values()];
  }

  get facts() {
    const facts = { ...this.given };
    for (const each of this.corrections) {
      if (each.type === "age_given") facts.age = each.age;
      if (each.type === "participant_given") facts.participant = each.participant;
    }
    return facts;
  }

  get length_s() {
    return this.ended?.duration_s ?? this.reached_s;
  }

  counts({ start_s, end_s }) {
    const middle_s = (start_s + end_s) / 2;
    const holds = (mark) => mark.kind === "excluded" && mark.start_s <= middle_s && middle_s < (mark.end_s ?? Infinity);
    return start_s == null || !this.marks.some(holds);
  }

  apply(event) {
    this.seq = event.seq;
    if (CORRECTIONS.has(event.type) || event.type === "undone") this.#correct(event);
    switch (event.type) {
      case "level":
        this.level = event;
        this.reached_s = Math.max(this.reached_s, event.at_s);
        break;
      case "utterance":
        this.byId.set(event.id, event);
        this.reached_s = Math.max(this.reached_s, event.end_s ?? 0);
        if (event.end_s > this.provisional?.start_s) this.provisional = null;
        break;
      case "provisional":
        this.provisional = event.text ? event : null;
        break;
      case "relabelled":
        for (const label of event.labels) this.byId.set(label.id, { ...this.byId.get(label.id), ...label });
        break;
      case "spliced": {
        const kept = this.utterances.filter((each) => !event.removed.includes(each.id));
        kept.splice(kept.findIndex((each) => each.id === event.after) + 1, 0, ...event.utterances);
        this.byId = new Map(kept.map((each) => [each.id, each]));
        if (this.#latest) this.#latest.made = event.utterances.map((each) => each.id);
        this.#derive();
        break;
      }
      case "measures":
        this.measures.set(event.activity, event);
        break;
      case "acts":
        [this.exchanges, this.observations] = [this.exchanges.slice(0, event.first).concat(event.exchanges), event.counts];
        break;
      case "estimate":
        [this.estimate, this.stale] = [event, false];
        while (this.course.at(-1)?.exchanges >= event.exchanges) this.course.pop();
        if (event.status !== "withheld") this.course.push(event);
        break;
      case "course":
        this.course = [...event.points];
        break;
      case "session_started":
        [this.started, this.given] = [event, event.facts];
        break;
      case "facts_changed":
        this.given = event.facts;
        this.#settle();
        break;
      case "coded":
        this.coded = event.seq;
        break;
      case "language":
        this.language = event.code;
        break;
      case "roles":
        this.roles = event;
        break;
      case "blinded":
        this.blind = event.blind;
        break;
      case "paused":
        this.paused = event.paused;
        if (event.paused) this.silent.push({ seq: event.seq, start_s: event.at_s, end_s: null, why: "Paused" });
        else this.silent.findLast((span) => span.end_s == null).end_s = event.at_s;
        break;
      case "gap":
        this.silent.push({ ...event, why: "No audio" });
        break;
      case "redacted":
        this.silent.push({ ...event, why: "Redacted" });
        this.#settle();
        break;
      case "retranscribed":
        this.retranscribed = event;
        this.#settle();
        break;
      case "alarm": {
        // One that is not active either ends an alarm or tells of something that was over at once.
        const standing = this.alarms.get(event.kind);
        if (!event.active && standing?.active) this.alarms.delete(event.kind);
        else this.alarms.set(event.kind, event);
        break;
      }
      case "session_ended":
        [this.ended, this.paused, this.provisional] = [event, false, null];
    }
  }

  #latest = null;

  #correct(event) {
    const undone = event.type === "undone";
    this.#latest = undone ? null : event;
    if (undone) this.corrections.pop();
    else this.corrections.push(event);
    this.undoable += undone ? -1 : 1;
    this.stale ||= !(event.type === "participant_given" || (event.type === "marked" && event.kind !== "excluded"));
    this.#derive();
  }

  /** What came before can no longer be undone. */
  #settle() {
    [this.#latest, this.undoable, this.stale] = [null, 0, true];
  }

  #derive() {
    const marks = new Map();
    for (const each of this.corrections) {
      if (each.type === "marked") marks.set(each.id ?? each.seq, { ...each, id: each.id ?? each.seq });
      if (each.type === "unmarked") marks.delete(each.id);
    }
    this.marks = [...marks.values()].sort((first, second) => first.start_s - second.start_s);
    this.touched = new Set(this.corrections.flatMap((each) => each.made ?? []));
  }
}
