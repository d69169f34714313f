// The audit log: live, filtered, newest first.

import { get, oneAtATime } from "./api.js";
import { denialChart } from "./chart.js";
import { arrange, fill, h, setOptions } from "./dom.js";
import { count, lineage, moment } from "./format.js";
import { icon } from "./icons.js";
import { connection, logged } from "./live.js";
import {
  argumentList,
  badge,
  empty,
  facts,
  field,
  heading,
  searchBox,
  source,
  VERDICTS,
} from "./parts.js";

const PAGE = 100;
const MAX_ROWS = 2000;
const ABOUT = "Every call that was judged, newest first. Secrets and bulk are left out of the log.";
const PERIODS = [
  ["", "All"],
  ["3600", "Last hour"],
  ["86400", "Last 24 hours"],
  ["604800", "Last 7 days"],
];

function logRow(row) {
  const summary = h(
    "summary",
    icon("chevron"),
    h("time", { datetime: row.time }, moment(row.time, { seconds: true })),
    badge(row.verdict),
    h("span.who", lineage(row)),
    h("code.what", row.key),
    h("span.why", row.reason),
  );
  const details = () =>
    facts([
      ["Key", h("code", row.key)],
      ["Reason", [row.reason, " ", source(row.source)]],
      ["Arguments", argumentList(row.arguments)],
      ["Left out", row.omitted.join(", ")],
      ["Answered by", row.approver],
      ["Surface", row.surface],
      ["Channel", row.channel],
      ["Conversation", row.conversation],
      ["Folder", row.cwd],
      ["Time", row.time],
    ]);
  const element = h("details", summary);
  element.addEventListener("toggle", () => element.append(details()), { once: true });
  return element;
}

export function logView() {
  const load = oneAtATime(loadRows);
  const search = searchBox("Search keys, reasons and arguments", onFilter);
  const choice = () => h("select", { onchange: onFilter });
  const [agent, verdict, surface, period] = [choice(), choice(), choice(), choice()];
  const chart = h("figure.chart.card", { hidden: "" });
  const list = h("div.log.card");
  const totals = h("span");
  const more = h("button", { onclick: showMore, hidden: "" }, "Show more");
  const element = h(
    "section.page",
    h(
      "div.column.wide",
      heading("Audit log", ABOUT),
      h(
        "div.toolbar",
        search.element,
        field("Agent", agent),
        field("Verdict", verdict),
        field("Surface", surface),
        field("Period", period),
      ),
      chart,
      list,
      h("footer.more", totals, more),
    ),
  );
  let drawn = new Map();
  let limit = PAGE;

  async function loadRows() {
    if (element.hidden) return;
    const controls = Object.entries({ text: search.input, agent, verdict, surface, period });
    const filters = controls.map(([name, { value }]) => [name, value]).filter(([, value]) => value);
    try {
      render(await get("log", { ...Object.fromEntries(filters), limit }));
    } catch (error) {
      fill(list, empty("error", "The log cannot be read", error.message));
    }
  }

  function render({ rows, matched, held, cut, agents, surfaces, denials }) {
    const choices = (names) => [["", "All"], ...names.map((name) => [name, name])];
    setOptions(agent, choices(agents));
    setOptions(surface, choices(surfaces));
    chart.hidden = !held;
    fill(chart, denialChart(denials));
    drawn = new Map(rows.map((row) => [row.id, drawn.get(row.id) ?? logRow(row)]));
    const nothing = held
      ? empty("search", "No call matches", "Try fewer words or filters.")
      : empty("log", "No calls yet", "Calls through a gateway, a hook or a chat appear here.");
    arrange(list, rows.length ? [...drawn.values()] : [nothing]);
    fill(
      totals,
      matched > 0 && `${rows.length.toLocaleString("en")} of ${count(matched, "call")}. `,
      cut && [`Only the newest ${count(held, "call")} are searched; `],
      cut && [h("code", "gatelist log"), " reads them all."],
    );
    more.hidden = rows.length === matched || limit >= MAX_ROWS;
  }

  function onFilter() {
    limit = PAGE;
    load();
  }

  function showMore() {
    limit += PAGE;
    load();
  }

  setOptions(verdict, [["", "All"], ...Object.entries(VERDICTS)]);
  setOptions(period, PERIODS);
  // Another run of the server numbers the rows afresh.
  connection.watch(() => drawn.clear());
  logged.watch(load);
  return { element, onShow: load };
}
