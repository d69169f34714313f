// What one row of the matrix looks like.

import { h } from "../dom.js";
import { compact } from "../format.js";
import { icon } from "../icons.js";
import { VERDICTS } from "../parts.js";
import { verdictOf } from "./model.js";

/** `within` names the group whose own row has scrolled out of view. */
export function headerCells(agents, within) {
  const corner = h(
    "div.name",
    { role: "columnheader" },
    within,
    h("strong", "Context cost"),
    h("span", "Estimated tokens, against no gate"),
  );
  return [corner, agents.map(agentHeader)];
}

function agentHeader({ id, name, description, tokens, ungated }) {
  const cost = `An estimated ${tokens} tokens of context, against ${ungated} ungated`;
  const share = tokens / ungated || 0;
  const title = [name, id, description].filter(Boolean).join("\n");
  return h(
    "div.agent",
    { role: "columnheader" },
    h("strong", { title }, name || id),
    h("code", { title }, id),
    h("div.cost", { role: "img", "aria-label": cost, title: cost, "--share": share }),
    h("span", h("b", `≈${compact(tokens)}`), ` of ${compact(ungated)}`),
  );
}

export const rowElement = (row, agents) => (row.entry ? entryRow : groupRow)(row, agents);

function entryRow({ entry }, agents) {
  const name = h(
    "div.name",
    { role: "rowheader", title: entry.key },
    h("code", entry.label),
    h("span", entry.description),
  );
  const cells = agents.map((agent) => {
    const verdict = verdictOf(agent, entry);
    const label = `${agent.id}, ${entry.key}: ${VERDICTS[verdict]}`;
    const attributes = { role: "gridcell", "data-verdict": verdict, "aria-label": label };
    return h("div.cell", attributes, icon(verdict));
  });
  return h("div.row", { role: "row" }, name, cells);
}

function groupRow({ group, entries, open }, agents) {
  const name = h(
    "div.name",
    { role: "rowheader" },
    icon("chevron"),
    h("strong", group),
    h("span", entries.length),
  );
  const cells = agents.map((agent) => {
    const usable = entries.filter((entry) => verdictOf(agent, entry) !== "deny");
    const label = `${agent.id} has ${usable.length} of ${entries.length} in ${group}`;
    const text = `${usable.length}/${entries.length}`;
    return h("div.cell", { role: "gridcell", "aria-label": label }, text);
  });
  return h("div.row.group", { role: "row", "aria-expanded": open }, name, cells);
}
