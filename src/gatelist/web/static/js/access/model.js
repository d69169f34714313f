// Which rows and columns the matrix has, under its filters.

const VERDICT_OF = { a: "allow", q: "ask", d: "deny" };
const ORIGIN_OF = { p: "preset", i: "include", o: "outer" };

export const ORIGINS = { preset: "Preset", include: "Include", outer: "Outer ceiling" };

/** A cell is three letters. It is `stale` until it has been worked out for the policy in force. */
export function cellOf(agent, { index }) {
  const [verdict, origin, onDemand] = agent.cells[index] ?? agent.earlier[index] ?? "";
  return {
    verdict: VERDICT_OF[verdict],
    origin: ORIGIN_OF[origin],
    onDemand: onDemand === "y",
    stale: !agent.cells[index],
  };
}

const some = (verdict) => (cells) => cells.some((cell) => cell.verdict === verdict);

const SHOWN = {
  differing: (cells) => cells.some(({ verdict }) => verdict !== cells[0].verdict),
  allow: some("allow"),
  ask: some("ask"),
  deny: some("deny"),
};

const words = (text) => text.toLowerCase().split(/[\s,]+/).filter(Boolean);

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
      (!shown || SHOWN[shown](agents.map((agent) => cellOf(agent, entry)))),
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
