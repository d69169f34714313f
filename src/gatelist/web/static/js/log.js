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
  exact,
  facts,
  field,
  heading,
  searchBox,
  source,
  VERDICTS,
} from "./parts.js";
import { linkTo, remember } from "./route.js";

const PAGE = 100;
const MAX_ROWS = 2000;
const ABOUT = "Every call that was judged, newest first. Secrets and bulk are left out of the log.";
const PERIODS = [
  ["", "All"],
  ["3600", "Last hour"],
  ["today", "Today"],
  ["86400", "Last 24 hours"],
  ["604800", "Last 7 days"],
];

/** The call ran, and an observed profile would have stopped it. */
const wouldBadge = (would) => badge("ask", `Would ${would}`, would);

function logRow(row) {
  const summary = h(
    "summary",
    icon("chevron"),
    h("time", { datetime: row.time }, moment(row.time, { seconds: true })),
    row.would && row.verdict === "allow" ? wouldBadge(row.would) : badge(row.verdict),
    h("span.who", lineage(row)),
    h("code.what", exact(row.key)),
    h("span.why", row.reason),
  );
  const { agent, key, channel } = row;
  const call = Object.keys(row.arguments).length > 0 && JSON.stringify(row.arguments);
  const cell = linkTo("access", { agent, key, channel, call, via: row.via.join(",") });
  const details = () =>
    facts([
      ["Key", [h("code", exact(key)), " ", h("a", { href: cell }, "Open in Access")]],
      ["Reason", [row.reason, " ", source(row.source)]],
      ["Arguments", argumentList(row.arguments)],
      ["Left out", row.omitted.join(", ")],
      ["Answered by", row.approver],
      ["Surface", row.surface],
      ["Channel", channel],
      ["Conversation", row.conversation],
      ["Folder", row.cwd],
      ["Time", row.time],
    ]);
  const element = h("details", summary);
  element.addEventListener("toggle", () => element.append(details()), { once: true });
  return element;
}

function periodQuery(period) {
  if (period !== "today") return { period };
  return { since: new Date().setHours(0, 0, 0, 0) / 1000 };
}

export function logView() {
  const load = oneAtATime(loadRows);
  const search = searchBox("Search keys, reasons and arguments", onFilter);
  const choice = () => h("select", { onchange: onFilter });
  const [agent, verdict, surface, period] = [choice(), choice(), choice(), choice()];
  const controls = Object.entries({ text: search.input, agent, verdict, surface, period });
  const chart = h("figure.chart.card", { hidden: "" });
  const list = h("div.log.card", { onpointerleave: () => news.hidden || load() });
  const news = h("button.primary", { onclick: showNews, hidden: "" });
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
      h("div.floating.above", news),
      list,
      h("footer.more", totals, more),
    ),
  );
  let drawn = new Map();
  let limit = PAGE;
  // The id of the top row, or null where the next rows may take its place whoever is reading.
  let top = null;

  const filters = () => Object.fromEntries(controls.map(([name, { value }]) => [name, value]));

  const isBeingRead = () =>
    top !== null &&
    (list.matches(":hover, :has([open])") ||
      list.getBoundingClientRect().top < element.getBoundingClientRect().top);

  async function loadRows() {
    if (element.hidden) return;
    const [asked, wasFree] = [filters(), top === null];
    const { period: chosen, ...rest } = asked;
    const query = Object.entries({ ...rest, ...periodQuery(chosen) }).filter(([, value]) => value);
    const held = isBeingRead();
    try {
      const until = held && { until: top };
      const found = await get("log", { ...Object.fromEntries(query), ...until, limit });
      const overtaken = !wasFree && (top === null || (!held && isBeingRead()));
      const refiltered = JSON.stringify(asked) !== JSON.stringify(filters());
      if (!overtaken && !refiltered) render(found);
      if (overtaken || found.cut) load();
    } catch (error) {
      // With the server gone the banner says so, and the rows are still worth reading.
      if (error.status || !drawn.size) {
        fill(list, empty("error", "The log cannot be read", error.message));
      }
    }
  }

  function render({ rows, matched, newer, held, cut, agents, surfaces, denials }) {
    offer(agent, agents, agent.value);
    offer(surface, surfaces, surface.value);
    chart.hidden = !held;
    fill(chart, denialChart(denials));
    top = rows[0]?.id ?? null;
    drawn = new Map(rows.map((row) => [row.id, drawn.get(row.id) ?? logRow(row)]));
    const nothing = held
      ? empty("search", "No call matches", "Try fewer words or filters.")
      : empty("log", "No calls yet", "Calls through a gateway, a hook or a chat appear here.");
    arrange(list, rows.length ? [...drawn.values()] : [nothing]);
    news.hidden = !newer;
    fill(news, `Show ${count(newer, "new call")}`);
    fill(
      totals,
      matched > 0 && `${rows.length.toLocaleString("en")} of ${count(matched, "call")}. `,
      cut && `Reading older calls; ${count(held, "call")} so far.`,
    );
    more.hidden = rows.length + newer === matched || limit >= MAX_ROWS;
  }

  /** The choice stays, even if no row has it. */
  function offer(select, names, chosen) {
    const all = [...new Set([...names, chosen])].filter(Boolean).sort();
    setOptions(select, [["", "All"], ...all.map((name) => [name, name])]);
  }

  function onFilter() {
    [limit, top] = [PAGE, null];
    remember("log", filters());
    load();
  }

  function showNews() {
    top = null;
    element.scrollTop = 0;
    load();
  }

  function showMore() {
    limit += PAGE;
    load();
  }

  function onShow(state) {
    offer(agent, [], state.agent);
    offer(surface, [], state.surface);
    for (const [name, control] of controls) control.value = state[name] ?? "";
    onFilter();
  }

  setOptions(verdict, [["", "All"], ...Object.entries(VERDICTS), ["would", "Would be stopped"]]);
  setOptions(period, PERIODS);
  // Another run of the server numbers the rows afresh.
  connection.watch((state) => state === "live" && ((top = null), drawn.clear()));
  logged.watch(load);
  return { element, onShow };
}
