// The asks that wait for a person.

import { post } from "./api.js";
import { askCard } from "./ask.js";
import { arrange, h } from "./dom.js";
import { asks, connection, faults } from "./live.js";
import { empty, heading } from "./parts.js";
import { askPointer, shifted } from "./steady.js";

const ABOUT = "Calls that the policy leaves to a person. They wait here while this page is open.";
const WHEN = "When a gateway, a hook or a chat of this project meets an ask rule, it appears here.";

export function approvalsView() {
  const list = h("div.asks");
  const nothing = h("div.card", empty("approvals", "Nothing is waiting", WHEN));
  const unknown = h("div.card", empty("warning", "No connection", "Asks may be waiting."));
  const clear = h("button", { onclick: clearSettled, disabled: "" }, "Clear settled");
  const element = h("section.page", h("div.column", heading("Approvals", ABOUT, clear), list));
  const pointer = askPointer(element);
  // A settled card stays, or the next one's buttons would slide under a second click.
  const cards = new Map();

  function render() {
    const waiting = new Map(asks.get().map((ask) => [ask.id, ask]));
    const reachable = connection.get() === "live" && !faults.get().asks;
    // One that comes back, after its lease had lapsed, needs its buttons again.
    for (const [id, ask] of waiting) if (cards.get(id)?.gone !== false) add(ask);
    for (const [id, card] of cards) {
      card.gone = !waiting.has(id);
      card.setReachable(reachable);
      if (!card.gone) continue;
      card.settle();
      pointer.forget(card.element);
    }
    clear.disabled = ![...cards.values()].some((card) => card.gone);
    const shown = [...cards.values()].map((card) => card.element);
    const known = reachable || connection.get() === "connecting";
    arrange(list, shown.length ? shown : [known ? nothing : unknown]);
  }

  function add(ask) {
    const card = askCard(ask, (choice) => post("answer", { id: ask.id, ...choice }));
    cards.set(ask.id, card);
    pointer.follow(card.element);
  }

  function clearSettled() {
    for (const [id, card] of cards) if (card.gone) cards.delete(id);
    render();
    shifted();
  }

  element.append(pointer.element);
  for (const signal of [asks, connection, faults]) signal.watch(render);
  return { element, onShow: clearSettled };
}
