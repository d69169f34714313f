// One ask, as a card that stays in its place once it is settled.

import { fill, h } from "./dom.js";
import { lineage } from "./format.js";
import { argumentList, badge, notice, source } from "./parts.js";

const ANSWERS = [
  { label: "Approve once", style: ".primary", approved: true, scope: "once" },
  { label: "Approve for the conversation", style: "", approved: true, scope: "conversation" },
  { label: "Deny", style: ".danger", approved: false, scope: "once" },
];

/** `answer({approved, scope})` resolves once the answer counts, and rejects with why not. */
export function askCard(ask, answer) {
  const buttons = ANSWERS.filter(({ scope }) => scope === "once" || ask.can_stand).map(
    ({ label, style, ...choice }) => h(`button${style}`, { onclick: () => send(choice) }, label),
  );
  const state = h("span.state", { role: "status" });
  const fault = h("div");
  const clock = h("span.clock");
  const where = [ask.surface, ask.channel && `channel ${ask.channel}`].filter(Boolean);
  const element = h(
    "article.ask.card",
    { tabindex: -1, "aria-label": `${ask.agent} asks for ${ask.key}` },
    h(
      "header",
      h("h2", lineage(ask), h("span.muted", " wants to use "), h("code", ask.key)),
      where.map((text) => h("span.tag", text)),
    ),
    h("p", ask.reason, " ", source(ask.source)),
    argumentList(ask.arguments),
    ask.cwd && h("p.muted", "In ", h("code", ask.cwd)),
    h("footer", buttons, state, clock),
    fault,
  );
  let waiting = true;

  async function send(choice) {
    element.focus({ preventScroll: true });
    for (const button of buttons) button.disabled = true;
    try {
      await answer(choice);
      settle(choice.approved);
    } catch (error) {
      fill(fault, notice("error", error.message));
      for (const button of buttons) button.disabled = false;
    }
  }

  /** Without `approved`: it went away, and this page does not know how it ended. */
  function settle(approved) {
    if (approved === undefined && !waiting) return;
    waiting = false;
    element.classList.add("settled");
    for (const part of [...buttons, clock]) part.remove();
    if (approved === undefined) fill(state, "No longer waiting. The log says how it ended.");
    else fill(state, approved ? badge("allow", "Approved") : badge("deny", "Denied"));
  }

  function tick() {
    const left = Math.max(0, Math.round(ask.deadline - Date.now() / 1000));
    fill(clock, `Denied in ${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`);
    if (waiting) setTimeout(tick, 1000);
  }

  if (ask.deadline) tick();
  return { element, settle };
}
