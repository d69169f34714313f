// Which rows and columns the matrix has, under its filters.

const GROUPS = { tools: "Native tools", skills: "Skills" };
const VERDICT_OF = { a: "allow", q: "ask", d: "deny" };

/** An agent's verdicts come as one letter for each entry. */
export const verdictOf = (agent, entry) => VERDICT_OF[agent.verdicts[entry.index]];

const SHOWN = {
  all: () => true,
  differing: (verdicts) => verdicts.some((verdict) => verdict !== verdicts[0]),
  allow: (verdicts) => verdicts.includes("allow"),
  ask: (verdicts) => verdicts.includes("ask"),
  deny: (verdicts) => verdicts.includes("deny"),
};

const words = (text) => text.toLowerCase().split(/[\s,]+/).filter(Boolean);

export function prepare(matrix) {
  matrix.entries.forEach((entry, index) => {
    entry.index = index;
    entry.group = GROUPS[entry.group] ?? entry.group.replace(/^mcp:/, "Server ");
    entry.text = `${entry.key} ${entry.description}`.toLowerCase();
  });
  return matrix;
}

/** Agents that match any of the words. */
export function columnsOf(matrix, query) {
  const wanted = words(query);
  const matches = ({ id, name }) =>
    wanted.some((word) => `${id} ${name}`.toLowerCase().includes(word));
  return wanted.length ? matrix.agents.filter(matches) : matrix.agents;
}

/** Entries that match all of the words. */
export function entriesOf(matrix, agents, query, shown) {
  const wanted = words(query);
  return matrix.entries.filter(
    (entry) =>
      wanted.every((word) => entry.text.includes(word)) &&
      SHOWN[shown](agents.map((agent) => verdictOf(agent, entry))),
  );
}

/** `{id, group, entries, open}` for each group, and `{id, entry}` for each entry of an open one. */
export function rowsOf(entries, closedGroups) {
  return [...Map.groupBy(entries, (entry) => entry.group)].flatMap(([group, members]) => {
    const open = !closedGroups.has(group);
    const header = { id: `group ${group}`, group, entries: members, open };
    return open ? [header, ...members.map((entry) => ({ id: entry.key, entry }))] : [header];
  });
}
