// A conversation's frames, as they stream in or as they were stored.

import { askCard } from "../ask.js";
import { fill, h } from "../dom.js";
import { lineage } from "../format.js";
import { icon } from "../icons.js";
import { argumentList, badge, exact, notice, paragraph, source } from "../parts.js";
import { askPointer } from "../steady.js";

const NEAR_THE_END = 80;
const CUT_CALL = "The turn ended during this call. It may or may not have run.";

/** Code is set apart. All else is shown as it was written: no link, image or markup. */
const prose = (text) =>
  text
    .split(/^```.*\n?/m)
    .map((part, index) => part.trim() && (index % 2 ? h("pre", part) : paragraph(part.trim())));

function toolCall(frame) {
  const state = h("span.muted", "running");
  const delegate = frame.via?.length > 0 && h("span.tag", lineage(frame));
  const gist = Object.values(frame.arguments ?? {}).find((value) => typeof value === "string");
  const summary = h("summary", icon("chevron"), h("code", exact(frame.name)), delegate);
  summary.append(h("span.gist", gist), state);
  const body = h("div", argumentList(frame.arguments));
  const element = h("details.call.card", summary, body);

  function finish({ verdict, reason, source: place, text, is_error: failed, approved }) {
    const refused = verdict === "deny";
    if (refused) fill(state, badge("deny", "Refused"));
    else fill(state, failed ? h("span.tag", "failed") : badge("allow", "Ran"));
    if (approved) summary.insertBefore(h("span.approval", reason), state);
    body.append(h("p", reason, " ", source(place)), refused ? "" : h("pre.result", text));
    element.open ||= refused;
  }

  function abandon() {
    fill(state, h("span.tag", "cut off"));
    body.append(h("p", CUT_CALL));
  }

  return { element, finish, abandon };
}

export function createTranscript(stored, onAnswer) {
  const list = h("div.turns", { role: "log", "aria-label": "Conversation" });
  const working = h("p.working", { role: "status", hidden: "" }, "Working");
  const element = h("div.transcript", list);
  const pointer = askPointer(element);
  const streaming = new Map();
  const calls = new Map();
  const cards = new Map();
  let busy = false;

  const append = (child) => list.insertBefore(child, working);
  const callId = (frame) => `${lineage(frame)} ${frame.id}`;

  function speech(frame) {
    const speaker = lineage(frame);
    if (!streaming.has(speaker)) {
      const body = h("div");
      append(h("div.said", h("span.speaker", speaker), body));
      streaming.set(speaker, { body, text: "" });
    }
    return streaming.get(speaker);
  }

  const markCut = ({ body }) => body.after(badge("ask", "This answer was cut off", "warning"));

  function endTurn() {
    for (const id of cards.keys()) closeAsk(id);
    for (const call of calls.values()) call.abandon();
    for (const said of streaming.values()) markCut(said);
    calls.clear();
    streaming.clear();
  }

  function closeAsk(id, outcome) {
    if (!cards.has(id)) return;
    cards.get(id).settle(outcome);
    pointer.forget(cards.get(id).element);
    cards.delete(id);
  }

  const MESSAGES = {
    user({ text }) {
      endTurn();
      append(h("div.asked", text));
    },
    system: ({ text }) => append(notice(/^\[(error|warning)]/.exec(text)?.[1] ?? "info", text)),
    assistant(frame) {
      fill(speech(frame).body, prose(frame.text));
      if (frame.cut) markCut(speech(frame));
      streaming.delete(lineage(frame));
    },
  };

  const FRAMES = {
    message: (frame) => MESSAGES[frame.role]?.(frame),
    delta(frame) {
      const said = speech(frame);
      said.text += frame.text;
      fill(said.body, prose(said.text));
    },
    tool_call(frame) {
      const call = toolCall(frame);
      calls.set(callId(frame), call);
      append(call.element);
    },
    tool_result(frame) {
      calls.get(callId(frame))?.finish(frame);
      calls.delete(callId(frame));
    },
    ask(frame) {
      // The card is settled by `ask_closed`, as another's answer may have come first.
      const card = askCard(frame, (choice) => void onAnswer({ id: frame.id, ...choice }));
      cards.set(frame.id, card);
      append(card.element);
      pointer.follow(card.element);
    },
    ask_closed: (frame) => closeAsk(frame.id, frame),
    error: ({ text }) => append(notice("error", text)),
    cancelled: () => append(h("p.muted", "Stopped.")),
    done() {
      busy = false;
      endTurn();
    },
  };

  const toEnd = () => (element.scrollTop = element.scrollHeight);

  /** Follows the end, unless the reader has scrolled up. */
  function add(frame) {
    const below = element.scrollHeight - element.scrollTop - element.clientHeight;
    FRAMES[frame.type]?.(frame);
    working.hidden = !busy || cards.size > 0;
    if (below < NEAR_THE_END) toEnd();
  }

  function begin(text) {
    list.querySelector(".empty")?.remove();
    busy = true;
    add({ type: "message", role: "user", text });
    toEnd();
  }

  list.append(working);
  element.append(pointer.element);
  for (const frame of [...stored, { type: "done" }]) FRAMES[frame.type]?.(frame);
  return { element, add, begin, toEnd, greet: (content) => fill(list, content, working) };
}
