// The matrix's content. What is in view is asked for first, then the rest of its columns.

import { get, oneAtATime, post } from "../api.js";

const GROUPS = { tools: "Native tools", skills: "Skills" };
// A save has to wait for the request that is under way.
const COLUMNS_AT_ONCE = 2;

/**
 * An agent's `cells` hold what is known under the policy in force, by entry, and `earlier` what was
 * known before. It is `whole` once it has them all, and its cost.
 *
 * `wanted()` gives the `agents` and `entries` in view, and the `columns` that are needed whole.
 */
export function createCells({ wanted, onMatrix, onCells, onError }) {
  let matrix = null;
  let outdated = null;
  let onViewKnown = () => {};

  const load = oneAtATime(async () => {
    try {
      if (await step()) load();
    } catch (error) {
      onViewKnown();
      onError(error);
    }
  });

  /** Makes the most urgent request, if there is one. */
  async function step() {
    if (outdated) return loadItems();
    const { agents, entries, columns } = matrix ? wanted() : { agents: [], columns: [] };
    const lacking = agents.filter(({ cells }) => entries.some(({ index }) => !cells[index]));
    if (lacking.length) return loadCells(lacking, entries);
    onViewKnown();
    const partial = columns.filter(({ whole }) => !whole).slice(0, COLUMNS_AT_ONCE);
    return partial.length > 0 && loadCells(partial);
  }

  async function loadItems() {
    const asked = outdated;
    const found = await get("items", { channel: asked.channel, known: matrix?.digest ?? "" });
    if (outdated === asked) outdated = null;
    const entries = found.entries?.map(prepared) ?? matrix.entries;
    const before = new Map(found.entries ? [] : matrix.agents.map((agent) => [agent.id, agent]));
    const agents = found.agents.map((agent) => {
      const { cells = [], earlier = [], cost } = before.get(agent.id) ?? {};
      return { ...agent, cost, cells: [], earlier: Object.assign(earlier, cells), whole: false };
    });
    matrix = { ...found, entries, agents };
    onMatrix(matrix);
    return true;
  }

  async function loadCells(agents, entries) {
    const { channel, digest } = matrix;
    const keys = entries?.map(({ key }) => key);
    const found = await post("cells", { channel, agents: agents.map(({ id }) => id), keys });
    const isOutdated = found.digest !== digest || found.agents.length < agents.length;
    if (isOutdated) outdated ??= { channel: channel ?? "" };
    if (outdated) return true;
    found.agents.forEach(({ verdicts, origins, on_demand: onDemand, cost }, column) => {
      const agent = agents[column];
      (entries ?? matrix.entries).forEach(({ index }, n) => {
        agent.cells[index] = verdicts[n] + origins[n] + onDemand[n];
      });
      if (cost) Object.assign(agent, { cost, whole: true });
    });
    onCells();
    return true;
  }

  /** Resolves once the cells in view are those of the policy in force. */
  function renew(channel) {
    outdated = { channel };
    const earlier = onViewKnown;
    const known = new Promise((resolve) => (onViewKnown = resolve));
    known.then(earlier);
    load();
    return known;
  }

  return { renew, load };
}

function prepared(entry, index) {
  const group = GROUPS[entry.group] ?? entry.group.replace(/^mcp:/, "Server ");
  return { ...entry, index, group, text: `${entry.key} ${entry.description}`.toLowerCase() };
}
