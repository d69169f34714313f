// What one row of the matrix looks like.

import { fill, h } from "../dom.js";
import { compact } from "../format.js";
import { icon } from "../icons.js";
import { VERDICTS } from "../parts.js";
import { cellOf, ORIGINS } from "./model.js";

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

function agentHeader({ id, name, description, cost }) {
  const title = [name, id, description].filter(Boolean).join("\n");
  const { tokens, ungated } = cost ?? {};
  const label = cost && `An estimated ${tokens} tokens of context, against ${ungated} ungated`;
  const bar = cost && { role: "img", "aria-label": label, title: label };
  return h(
    "div.agent",
    { role: "columnheader" },
    h("strong", { title }, name || id),
    h("code", { title }, id),
    h("div.cost", { ...bar, "--share": tokens / ungated || 0 }),
    h("span", cost ? [h("b", `≈${compact(tokens)}`), ` of ${compact(ungated)}`] : "…"),
  );
}

export function rowElement(row, agents) {
  const cells = agents.map(() => h("div.cell", { role: "gridcell" }));
  const element = (row.entry ? entryRow : groupRow)(row, cells);
  paintRow(element, row, agents);
  return element;
}

/** Changes the cells in place, so that a click that has begun on one is not lost. */
export function paintRow(element, row, agents) {
  const paint = row.entry ? paintEntry : paintGroup;
  agents.forEach((agent, column) => paint(element.children[column + 1], agent, row));
}

function entryRow({ entry }, cells) {
  const name = h(
    "div.name",
    { role: "rowheader", title: entry.key },
    h("code", entry.label),
    h("span", entry.description),
  );
  return h("div.row", { role: "row" }, name, cells);
}

function groupRow({ group, entries, open }, cells) {
  const name = h(
    "div.name",
    { role: "rowheader" },
    icon("chevron"),
    h("strong", group),
    h("span", entries.length),
  );
  return h("div.row.group", { role: "row", "aria-expanded": open }, name, cells);
}

function paintEntry(cell, agent, { entry }) {
  const { verdict, origin, onDemand, stale } = cellOf(agent, entry);
  const notes = [ORIGINS[origin], onDemand && "On demand"].filter(Boolean);
  const state = stale ? "being worked out" : [VERDICTS[verdict], ...notes].join(", ");
  const label = `${agent.id}, ${entry.key}: ${state}`;
  if (cell.ariaLabel === label) return;
  Object.assign(cell, { ariaLabel: label, ariaBusy: stale, title: notes.join(", ") });
  cell.dataset.verdict = verdict ?? "";
  const marks = [origin && icon(origin), onDemand && icon("search")];
  fill(cell, verdict && icon(verdict), notes.length > 0 && h("span.marks", marks));
}

function paintGroup(cell, agent, { group, entries }) {
  const verdicts = entries.map((entry) => cellOf(agent, entry).verdict);
  cell.ariaBusy = !agent.whole;
  if (verdicts.includes(undefined)) return;
  const usable = verdicts.filter((verdict) => verdict !== "deny").length;
  cell.ariaLabel = `${agent.id} has ${usable} of ${entries.length} in ${group}`;
  fill(cell, `${usable}/${entries.length}`);
}
