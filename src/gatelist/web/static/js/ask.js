// One ask, as a card that keeps its place and its size once it is settled.

import { fill, h } from "./dom.js";
import { duration, lineage } from "./format.js";
import { argumentList, badge, exact, notice, source } from "./parts.js";
import { guard } from "./steady.js";

const ANSWERS = [
  { label: "Approve once", style: ".primary", approved: true, scope: "once" },
  { label: "Approve for the conversation", style: "", approved: true, scope: "conversation" },
  { label: "Approve for", style: "", approved: true, scope: "once", timed: true },
  { label: "Deny", style: ".danger", approved: false, scope: "once" },
];
const LENGTHS = { 900: "15 minutes", 3600: "1 hour", 28800: "8 hours" };
const COVERS =
  "Approving for the conversation or for a time covers every call that this rule asks about. " +
  "You can revoke it under Controls.";
const UNKNOWN = "No longer waiting. The log says how it ended.";
const OUT_OF_TOUCH = "No connection. This ask may still be waiting.";

/** `answer({approved, scope, seconds})` resolves once the answer counts, and rejects with why not. */
export function askCard(ask, answer) {
  const length = h(
    "select",
    { "aria-label": "Length of the approval" },
    Object.entries(LENGTHS).map(([value, label]) => h("option", { value }, label)),
  );
  const offered = ANSWERS.filter(({ scope, timed }) =>
    timed ? ask.rules?.length : scope === "once" || ask.can_stand,
  );
  const buttons = offered.map(({ label, style, timed, ...choice }) => {
    const onclick = () => send(timed ? { ...choice, seconds: Number(length.value) } : choice);
    return h(`button${style}`, { onclick }, label);
  });
  const choices = buttons.map((each, n) => (offered[n].timed ? h("span.pair", each, length) : each));
  const guarded = guard(buttons);
  const state = h("span.state", { role: "status" });
  const fault = h("div");
  const clock = h("span.clock");
  const footer = h("footer", choices, state, clock);
  const where = [ask.surface, ask.channel && `channel ${ask.channel}`].filter(Boolean);
  const element = h(
    "article.ask.card",
    { tabindex: -1, "aria-label": `${ask.agent} asks for ${ask.key}` },
    h(
      "header",
      h("h2", lineage(ask), h("span.muted", " wants to use "), h("code", exact(ask.key))),
      where.map((text) => h("span.tag", text)),
    ),
    h("p", ask.reason, " ", source(ask.source)),
    argumentList(ask.arguments),
    ask.cwd && h("p.muted", "In ", h("code", exact(ask.cwd))),
    offered.length > 2 && h("p.muted.covers", COVERS),
    footer,
    fault,
  );
  let waiting = true;

  async function send(choice) {
    element.focus({ preventScroll: true });
    guarded.hold(true);
    try {
      if (await answer(choice)) settle(choice);
    } catch (error) {
      fill(fault, notice("error", error.message));
      guarded.hold(false);
    }
  }

  /** Without an outcome: it went away, and this page does not know how it ended. */
  function settle(outcome) {
    if (!outcome && !waiting) return;
    // The next card must not slide under the pointer.
    if (waiting) footer.style.minHeight = `${footer.getBoundingClientRect().height}px`;
    waiting = false;
    guarded.release();
    element.classList.add("settled");
    for (const part of [...choices, clock]) part.remove();
    fill(state, outcome ? ending(outcome) : UNKNOWN);
  }

  function setReachable(reachable) {
    if (!waiting || reachable === !state.textContent) return;
    guarded.hold(!reachable);
    fill(state, !reachable && OUT_OF_TOUCH);
  }

  function tick() {
    const left = Math.max(0, Math.round(ask.deadline - Date.now() / 1000));
    fill(clock, `Denied in ${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`);
    if (waiting) setTimeout(tick, 1000);
  }

  if (ask.deadline) tick();
  return { element, settle, setReachable };
}

function ending({ approved, approver, scope, seconds }) {
  if (!approved && approver === "") return badge("deny", "Not answered");
  return [
    approved ? badge("allow", "Approved") : badge("deny", "Denied"),
    approved && scope === "conversation" && " for the conversation",
    approved && seconds > 0 && ` for ${duration(seconds)}`,
    approver && ` by ${approver}`,
  ];
}
