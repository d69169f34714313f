// The access matrix: agents against everything that they could use.

import { fill, h, setOptions } from "../dom.js";
import { count } from "../format.js";
import { icon } from "../icons.js";
import { beforeTheChecks, overview, revision } from "../live.js";
import { badge, empty, field, searchBox, VERDICTS } from "../parts.js";
import { remember } from "../route.js";
import { createCells } from "./cells.js";
import { createGrid } from "./grid.js";
import { columnsOf, entriesOf, ORIGINS, rowsOf } from "./model.js";
import { createPanel } from "./panel.js";

const SHOWN = [
  ["", "Everything"],
  ["differing", "Differences"],
  ["allow", "Allowed for some"],
  ["ask", "Asked for some"],
  ["deny", "Denied for some"],
];

export function accessView() {
  const cells = createCells({ wanted, onMatrix, onCells, onError });
  const search = searchBox("Search tools and skills", onSearch);
  const agentSearch = searchBox("Filter agents", onFilter);
  const channel = h("select", { onchange: () => (save(), renew()) });
  const shown = h("select", { onchange: onFilter });
  const controls = { search: search.input, agents: agentSearch.input, show: shown, channel };
  const grid = createGrid({ onChoose, onMove, onDraw: cells.load });
  const panel = createPanel({ onClose, onTry: (call) => ((chosen.call = call), save()) });
  const placeholder = h("div.placeholder", empty("clock", "Reading the policy", "One moment."));
  const totals = h("span", { role: "status" });
  const servers = h("a", { href: "#health" });
  const legend = h(
    "span.legend",
    Object.keys(VERDICTS).map((verdict) => badge(verdict)),
    Object.entries({ ...ORIGINS, search: "On demand" }).map(([mark, label]) =>
      h("span.mark", icon(mark), label),
    ),
  );
  const footer = h("footer", totals, servers, legend);
  const sheet = h("div.sheet.card", grid.element, placeholder, footer);
  const element = h(
    "section.access",
    { onkeydown: (event) => event.key === "Escape" && chosen && onClose() },
    h("h1.unseen", "Access"),
    h(
      "div.toolbar",
      search.element,
      agentSearch.element,
      field("Show", shown),
      field("Channel", channel),
    ),
    h("div.split", sheet, panel.element),
  );
  const closedGroups = new Set();
  let matrix = null;
  // The open cell: `agent` and `key`, and perhaps a tried `call` and the delegators in `via`.
  let chosen = null;
  let unrevealed = false;

  function save() {
    const values = Object.entries(controls).map(([name, { value }]) => [name, value]);
    remember("access", { ...Object.fromEntries(values), ...chosen });
  }

  function renew() {
    if (revision.get()) return cells.renew(channel.value);
  }

  const compared = () => (shown.value ? columnsOf(matrix, agentSearch.input.value) : []);
  const canCompare = () => compared().every(({ whole }) => whole);

  function wanted() {
    if (element.hidden) return { agents: [], columns: [] };
    const { agents, entries } = grid.inView();
    return { agents, entries, columns: [...new Set([...agents, ...compared()])] };
  }

  function onMatrix(next) {
    matrix = next;
    render();
    showChosen();
  }

  function onCells() {
    if (sheet.ariaBusy === "true" && canCompare()) render();
    else grid.repaint();
  }

  function onError(error) {
    // With the server gone the banner says so, and the last matrix is still worth reading.
    if (error.status || !matrix) standIn(empty("error", "No matrix", error.message));
  }

  function standIn(content) {
    fill(placeholder, content);
    placeholder.hidden = !content;
    grid.element.hidden = Boolean(content);
  }

  function render() {
    if (!matrix) return;
    const agents = columnsOf(matrix, agentSearch.input.value);
    const entries = entriesOf(matrix, agents, search.input.value, shown.value);
    const part = (some, all) => (some.length < all.length ? `${some.length} of ` : "");
    fill(
      totals,
      [part(agents, matrix.agents), count(matrix.agents.length, "agent"), " · "],
      [part(entries, matrix.entries), count(matrix.entries.length, "item")],
    );
    sheet.ariaBusy = !canCompare();
    standIn(whyEmpty(agents, entries));
    grid.show(rowsOf(entries, closedGroups), agents);
    if (unrevealed && chosen) grid.select(chosen.key, chosen.agent);
    unrevealed &&= !canCompare();
  }

  function whyEmpty(agents, entries) {
    if (!matrix.agents.length) {
      const text = ["Add one under ", h("code", "agents:"), " in the policy file, and save."];
      return empty("access", "No agents yet", text);
    }
    if (!agents.length) return empty("search", "No agent matches", "Try part of an id or a name.");
    if (entries.length) return null;
    if (!canCompare()) return empty("clock", "Comparing the agents", "One moment.");
    return empty("search", "Nothing matches", "Try fewer words or filters.");
  }

  function onSearch() {
    closedGroups.clear();
    grid.element.scrollTop = 0;
    onFilter();
  }

  function onFilter() {
    save();
    render();
  }

  function onChoose(row, agent) {
    if (!row.entry) {
      if (!closedGroups.delete(row.group)) closedGroups.add(row.group);
      return render();
    }
    const { key } = row.entry;
    chosen = { agent: agent.id, key, call: key === chosen?.key ? chosen.call : undefined };
    save();
    showChosen();
    // On a narrow screen the panel takes the matrix's place.
    if (sheet.offsetParent) grid.reveal();
    else panel.focus();
  }

  function onMove(row, agent) {
    if (chosen && row.entry) onChoose(row, agent);
  }

  /** A key from the log may be one that the matrix has no row for. */
  function showChosen() {
    if (!chosen || !matrix) return;
    const agent = matrix.agents.find(({ id }) => id === chosen.agent) ?? { id: chosen.agent };
    const entry = matrix.entries.find(({ key }) => key === chosen.key) ?? { key: chosen.key };
    panel.show({ ...chosen, agent, entry, channel: matrix.channel });
  }

  function onClose() {
    chosen = null;
    save();
    panel.element.hidden = true;
    grid.element.focus();
    grid.reveal();
  }

  function onShow({ agent, key, call, via, ...state }) {
    const before = channel.value;
    offerChannels(overview.get()?.channels ?? [state.channel].filter(Boolean));
    for (const [name, control] of Object.entries(controls)) control.value = state[name] ?? "";
    for (const select of [channel, shown]) select.selectedIndex = Math.max(0, select.selectedIndex);
    chosen = agent && key ? { agent, key, call, via } : null;
    panel.element.hidden = unrevealed = true;
    save();
    render();
    showChosen();
    if (channel.value !== before) renew();
  }

  function offerChannels(channels) {
    setOptions(channel, [["", "None"], ...channels.map((name) => [name, name])]);
    channel.disabled = !channels.length;
  }

  function showOverview({ channels, servers: all }) {
    const before = channel.value;
    offerChannels(channels);
    if (channel.value !== before) save(), renew();
    const inState = (...states) => all.filter(({ state }) => states.includes(state)).length;
    const [starting, down] = [inState("starting"), inState("failed", "restarting")];
    if (down) fill(servers, `${count(down, "server")} down, with no tools to list`);
    else fill(servers, starting ? `${count(starting, "server")} starting` : "");
    servers.hidden = !down && !starting;
  }

  setOptions(shown, SHOWN);
  showOverview({ channels: [], servers: [] });
  grid.element.hidden = true;
  overview.watch(showOverview);
  revision.watch(() => beforeTheChecks(renew()));
  return { element, onShow };
}
