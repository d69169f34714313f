// The access matrix: agents against everything that they could use.

import { get, oneAtATime } from "../api.js";
import { fill, h, setOptions } from "../dom.js";
import { count } from "../format.js";
import { overview, revision } from "../live.js";
import { badge, empty, field, searchBox, VERDICTS } from "../parts.js";
import { createGrid } from "./grid.js";
import { columnsOf, entriesOf, prepare, rowsOf } from "./model.js";
import { createPanel } from "./panel.js";

const SHOWN = [
  ["all", "Everything"],
  ["differing", "Differences"],
  ["allow", "Allowed for some"],
  ["ask", "Asked for some"],
  ["deny", "Denied for some"],
];

export function accessView() {
  const load = oneAtATime(loadMatrix);
  const search = searchBox("Search tools and skills", onSearch);
  const agentSearch = searchBox("Filter agents", render);
  const channel = h("select", { onchange: load });
  const shown = h("select", { onchange: render });
  const grid = createGrid({ onChoose, onMove });
  const panel = createPanel({ onClose });
  const placeholder = h("div.placeholder", empty("clock", "Reading the policy", "One moment."));
  const totals = h("span", { role: "status" });
  const servers = h("a", { href: "#health" });
  const legend = h(
    "span.legend",
    Object.keys(VERDICTS).map((verdict) => badge(verdict)),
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
  let chosen = null;

  async function loadMatrix() {
    sheet.ariaBusy = true;
    try {
      matrix = prepare(await get("matrix", { channel: channel.value }));
      render();
      showChosen();
    } catch (error) {
      // With the server gone the banner says so, and the last matrix is still worth reading.
      if (error.status || !matrix) standIn(empty("error", "No matrix", error.message));
    }
    sheet.ariaBusy = false;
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
    standIn(whyEmpty(agents, entries));
    grid.show(rowsOf(entries, closedGroups), agents);
  }

  function whyEmpty(agents, entries) {
    if (!matrix.agents.length) {
      const text = ["Add one under ", h("code", "agents:"), " in the policy file, and save."];
      return empty("access", "No agents yet", text);
    }
    if (!agents.length) return empty("search", "No agent matches", "Try part of an id or a name.");
    if (!entries.length) return empty("search", "Nothing matches", "Try fewer words or filters.");
    return null;
  }

  function onSearch() {
    closedGroups.clear();
    grid.element.scrollTop = 0;
    render();
  }

  function onChoose(row, agent) {
    if (!row.entry) {
      if (!closedGroups.delete(row.group)) closedGroups.add(row.group);
      return render();
    }
    chosen = { agent: agent.id, key: row.entry.key };
    showChosen();
    // On a narrow screen the panel takes the matrix's place.
    if (sheet.offsetParent) grid.reveal();
    else panel.focus();
  }

  function onMove(row, agent) {
    if (chosen && row.entry) onChoose(row, agent);
  }

  function showChosen() {
    if (!chosen) return;
    const agent = matrix.agents.find(({ id }) => id === chosen.agent);
    const entry = matrix.entries.find(({ key }) => key === chosen.key);
    if (agent && entry) panel.show(agent, entry, matrix.channel);
    else onClose();
  }

  function onClose() {
    chosen = null;
    panel.element.hidden = true;
    grid.element.focus();
    grid.reveal();
  }

  function showOverview({ channels, servers: all }) {
    const before = channel.value;
    setOptions(channel, [["", "None"], ...channels.map((name) => [name, name])]);
    channel.disabled = !channels.length;
    if (channel.value !== before) load();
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
  revision.watch(load);
  return { element };
}
