// The asks that wait for a person.

import { post } from "./api.js";
import { askCard } from "./ask.js";
import { arrange, h } from "./dom.js";
import { asks } from "./live.js";
import { empty, heading } from "./parts.js";

const ABOUT = "Calls that the policy leaves to a person. They wait here while this page is open.";
const WHEN = "When a gateway, a hook or a chat of this project meets an ask rule, it appears here.";

export function approvalsView() {
  const list = h("div.asks");
  const nothing = h("div.card", empty("approvals", "Nothing is waiting", WHEN));
  const clear = h("button", { onclick: clearSettled, hidden: "" }, "Clear settled");
  // A settled card stays, or the next one's buttons would slide under a second click.
  const cards = new Map();

  function render() {
    const waiting = new Map(asks.get().map((ask) => [ask.id, ask]));
    for (const [id, card] of cards) if (!waiting.has(id)) card.settle();
    for (const [id, ask] of waiting) {
      if (cards.get(id)?.gone === false) continue;
      const answer = (choice) => post("answer", { id, ...choice });
      cards.set(id, askCard(ask, answer));
    }
    // One that comes back, after a lost connection, needs its buttons again.
    for (const [id, card] of cards) card.gone = !waiting.has(id);
    clear.hidden = ![...cards.values()].some((card) => card.gone);
    arrange(list, cards.size ? [...cards.values()].map((card) => card.element) : [nothing]);
  }

  function clearSettled() {
    for (const [id, card] of cards) if (card.gone) cards.delete(id);
    render();
  }

  asks.watch(render);
  const element = h("section.page", h("div.column", heading("Approvals", ABOUT, clear), list));
  return { element, onShow: clearSettled };
}
