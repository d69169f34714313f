// The list of stored conversations.

import { get, oneAtATime } from "../api.js";
import { arrange, fill, h } from "../dom.js";
import { moment } from "../format.js";
import { notice, searchBox } from "../parts.js";

const PAGE = 100;

/** `stateOf(id)` gives `{current, busy, asking}`. */
export function createHistory({ onChoose, stateOf }) {
  const load = oneAtATime(loadList);
  const search = searchBox("Search conversations", () => ((limit = PAGE), load()));
  const list = h("ul", { "aria-label": "Conversations" });
  const more = h("button.older", { onclick: () => ((limit += PAGE), load()) }, "Show older");
  const element = h("aside", h("h2", "Conversations"), search.element, list, more);
  let limit = PAGE;
  let items = new Map();

  async function loadList() {
    const text = search.input.value;
    try {
      const found = await get("conversations", { limit, text });
      items = new Map(found.conversations.map((each) => [each.id, item(each)]));
      const none = text ? "None matches." : "Conversations are kept, and can be resumed from here.";
      arrange(list, items.size ? [...items.values()] : [h("li.muted", none)]);
      more.hidden = !found.more;
      mark();
    } catch (error) {
      if (error.status) fill(list, h("li", notice("error", error.message)));
    }
  }

  function item({ id, agent, title, updated }) {
    const known = items.get(id) ?? h("li", h("button.quiet", { onclick: () => onChoose(id) }));
    const when = `${agent} · ${moment(updated * 1000)}`;
    if (known.dataset.when !== when) {
      fill(known.firstChild, h("span", title || "Untitled"), h("small", when, h("b")));
    }
    known.dataset.when = when;
    return known;
  }

  function mark() {
    for (const [id, { firstChild: button }] of items) {
      const { current, busy, asking } = stateOf(id);
      button.ariaCurrent = current;
      fill(button.querySelector("b"), asking ? " · waits for you" : busy && " · working");
    }
  }

  more.hidden = true;
  return { element, load, mark };
}
