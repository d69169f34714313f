// A conversation's frames, as they stream in or as they were stored.

import { askCard } from "../ask.js";
import { fill, h } from "../dom.js";
import { lineage } from "../format.js";
import { icon } from "../icons.js";
import { argumentList, badge, notice, paragraph, source } from "../parts.js";

const NEAR_THE_END = 80;

/** Code is set apart. All else is shown as it was written: no link, image or markup. */
const prose = (text) =>
  text
    .split(/^```.*\n?/m)
    .map((part, index) => part.trim() && (index % 2 ? h("pre", part) : paragraph(part.trim())));

function toolCall(frame) {
  const state = h("span.muted", "waiting");
  const delegate = frame.via?.length > 0 && h("span.tag", lineage(frame));
  const gist = Object.values(frame.arguments ?? {}).find((value) => typeof value === "string");
  const summary = h("summary", icon("chevron"), h("code", frame.name), delegate);
  summary.append(h("span.gist", gist), state);
  const body = h("div", argumentList(frame.arguments));
  const element = h("details.call.card", summary, body);

  function finish({ verdict, reason, source: place, text, is_error: failed }) {
    const refused = verdict === "deny";
    if (refused) fill(state, badge("deny", "Refused"));
    else fill(state, failed ? h("span.tag", "failed") : badge("allow", "Ran"));
    body.append(refused ? h("p", reason, " ", source(place)) : h("pre.result", text));
    element.open ||= refused;
  }

  return { element, finish, abandon: () => fill(state, "stopped") };
}

export function createTranscript({ onAnswer }) {
  const list = h("div.turns", { role: "log", "aria-label": "Conversation" });
  const element = h("div.transcript", list);
  const streaming = new Map();
  const calls = new Map();
  const cards = new Map();

  const append = (child) => list.appendChild(child);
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

  const MESSAGES = {
    user: ({ text }) => append(h("div.asked", text)),
    system: ({ text }) => append(notice(/^\[(error|warning)]/.exec(text)?.[1] ?? "info", text)),
    assistant(frame) {
      fill(speech(frame).body, prose(frame.text));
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
      const answer = async (choice) => onAnswer({ id: frame.id, ...choice });
      cards.set(frame.id, askCard(frame, answer));
      append(cards.get(frame.id).element);
    },
    ask_closed({ id, approved }) {
      cards.get(id)?.settle(approved);
      cards.delete(id);
    },
    error: ({ text }) => append(notice("error", text)),
    cancelled: () => append(h("p.muted", "Stopped.")),
    done() {
      for (const id of cards.keys()) FRAMES.ask_closed({ id });
      for (const call of calls.values()) call.abandon();
      calls.clear();
      streaming.clear();
    },
  };

  /** Follows the end, unless the reader has scrolled up. */
  function add(frame) {
    const below = element.scrollHeight - element.scrollTop - element.clientHeight;
    list.querySelector(".empty")?.remove();
    FRAMES[frame.type]?.(frame);
    if (below < NEAR_THE_END || frame.role === "user") element.scrollTop = element.scrollHeight;
  }

  function reset(frames, whenEmpty) {
    FRAMES.done();
    fill(list, !frames.length && whenEmpty);
    for (const frame of frames) FRAMES[frame.type]?.(frame);
    FRAMES.done();
    element.scrollTop = element.scrollHeight;
  }

  return { element, add, reset };
}
