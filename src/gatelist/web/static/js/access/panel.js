// Why one agent has its verdict on one item, and a place to try a call.

import { oneAtATime, post } from "../api.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { icon } from "../icons.js";
import { argumentList, exact, notice } from "../parts.js";
import { outcome, trail } from "./trail.js";

const LISTING =
  "This is the loosest verdict that a call can get. Its arguments may earn a stricter one.";

export function createPanel({ onClose, onTry }) {
  const title = h("div.title");
  const about = h("section.about");
  const listing = h("section.listing", { "aria-live": "polite" });
  const trial = h("div.trial", { "aria-live": "polite" });
  const input = h("textarea", {
    id: "trial-arguments",
    rows: 3,
    spellcheck: "false",
    onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && tryCall(),
  });
  const hint = h("label.muted", { for: input.id });
  const close = h(
    "button.quiet.square",
    { onclick: onClose, "aria-label": "Close" },
    icon("close"),
  );
  const element = h(
    "aside.panel",
    { "aria-label": "Decision", hidden: "" },
    h("header", title, close),
    about,
    listing,
    h(
      "section.try",
      h("h3", "Try a call"),
      hint,
      input,
      h("button", { onclick: tryCall }, "Check this call"),
      trial,
    ),
  );
  let subject = null;
  let tried = null;

  async function decide(target, extra, render) {
    const asked = subject;
    target.ariaBusy = true;
    const content = await post("decide", { ...asked, ...extra }).then(render, (error) =>
      notice("error", error.message),
    );
    if (asked !== subject) return;
    fill(target, content);
    target.ariaBusy = false;
  }

  const loadListing = oneAtATime(() =>
    decide(listing, {}, (decision) => {
      const plain = decision.plain && `, or just the ${decision.plain}`;
      fill(hint, "Arguments, as JSON", plain, ". Nothing is run or logged.");
      if (plain) input.placeholder = decision.example;
      else input.value ||= decision.example;
      return [
        outcome(decision),
        decision.verdict !== "deny" && h("p.muted", LISTING),
        h("h3", "Through the layers"),
        trail(decision),
      ];
    }),
  );

  const loadTrial = oneAtATime(
    () =>
      tried &&
      decide(trial, { arguments: tried }, (decision) => [
        argumentList(decision.arguments),
        outcome(decision),
        trail(decision),
      ]),
  );

  async function tryCall() {
    tried = input.value.trim() || "{}";
    onTry(tried);
    await loadTrial();
    trial.scrollIntoView({ block: "nearest" });
  }

  /** A call that was tried is judged again for another agent, channel or policy. */
  function show({ agent, entry, channel, call = null, via }) {
    if (entry.key !== subject?.key || call !== tried) {
      [input.value, input.placeholder, tried] = [call ?? "", "", call];
      fill(trial);
    }
    const delegators = via ? via.split(",") : [];
    subject = { agent: agent.id, key: entry.key, channel: channel || null, via: delegators };
    const under = via && `, as a delegate of ${delegators.join(" › ")}`;
    const who = [agent.name || agent.id, channel && ` on ${channel}`, under];
    fill(title, h("p", who), h("h2", exact(entry.key)));
    fill(
      about,
      entry.description && h("p.description", { tabindex: 0 }, entry.description),
      entry.tokens > 0 && h("span.tag", `about ${count(entry.tokens, "token")}`),
      entry.read_only && h("span.tag", "read-only"),
    );
    element.hidden = false;
    loadListing();
    loadTrial();
  }

  return { element, show, focus: () => close.focus() };
}
