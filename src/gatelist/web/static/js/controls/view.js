// Stopping agents, the approvals that stand, and each agent's limits and sandbox.

import { get, oneAtATime, post } from "../api.js";
import { arrange, fill, h } from "../dom.js";
import { count, duration } from "../format.js";
import { controls, logged, revision } from "../live.js";
import { badge, empty, heading, notice, source } from "../parts.js";
import { sandboxDetails } from "./sandbox.js";

const ABOUT = "A stop refuses every call of an agent and its delegates, and ends those that run.";
const NONE_STANDING = "An approval for a conversation or for a time is listed here.";
// Calls leave a limit's window, and approvals run out, with no event.
const REFRESH_MS = 5000;
export const EVERY_AGENT = "*";

export function controlsView() {
  const fault = h("div");
  const act = (route, id) =>
    post(route, { id }).then(
      () => fill(fault),
      (error) => fill(fault, notice("error", error.message)),
    );
  const everyone = switches(EVERY_AGENT, "all", act);
  const [agents, standing] = [h("div.agents"), h("div")];
  const element = h(
    "section.page",
    h(
      "div.column",
      heading("Controls", ABOUT, everyone.element),
      fault,
      h("div", h("h2", "Standing approvals"), standing, h("h2", "Agents"), agents),
    ),
  );
  const cards = new Map();
  let shownApprovals = "";

  const load = oneAtATime(async () => {
    if (element.hidden) return;
    const found = await get("agents").catch((error) => fill(fault, notice("error", error.message)));
    if (!found) return;
    // A stop outlasts its agent's place in the policy, and must still be ended here.
    const known = new Set([EVERY_AGENT, ...found.agents.map(({ id }) => id)]);
    for (const { agent: id } of controls.get().stops) {
      if (known.has(id)) continue;
      found.agents.push({ id, name: `${id} (not in the policy)`, limits: [], sandbox: "off" });
    }
    for (const agent of found.agents) {
      if (!cards.has(agent.id)) cards.set(agent.id, agentCard(agent.id, act));
      cards.get(agent.id).show(agent);
    }
    arrange(
      agents,
      found.agents.map(({ id }) => cards.get(id).element),
    );
    render();
  });

  function render() {
    const stopped = new Set(controls.get().stops.map(({ agent }) => agent));
    everyone.show(stopped);
    for (const card of cards.values()) card.showStops(stopped);
    const rows = controls.get().standing.map((each) => approvalRow(each, act));
    const next = rows.length
      ? h("ul.standing.card", { "aria-label": "Standing approvals" }, rows)
      : h("div.card", empty("approvals", "None", NONE_STANDING));
    // A button that is replaced between press and release takes no click.
    const shown = next.textContent + controls.get().standing.map(({ id }) => id);
    if (shown !== shownApprovals) fill(standing, next);
    shownApprovals = shown;
  }

  controls.watch(render);
  for (const signal of [logged, revision, controls]) signal.watch(load);
  setInterval(load, REFRESH_MS);
  return { element, onShow: load };
}

/** Two buttons that keep their places, so that a double click on Stop cannot resume. */
function switches(id, name, act) {
  const [stop, resume] = [
    ["stop", "Stop", ".danger"],
    ["resume", "Resume", ""],
  ].map(([route, label, style]) => {
    const attributes = { onclick: () => act(route, id), "aria-label": `${label} ${name}` };
    return h(`button${style}`, attributes, id === EVERY_AGENT ? `${label} all` : label);
  });
  const show = (stopped) => {
    stop.disabled = stopped.has(id);
    resume.disabled = !stopped.has(id);
  };
  return { element: h("div.pair", stop, resume), show };
}

function agentCard(id, act) {
  const [title, state, limits] = [h("h3"), h("span"), h("ul.limits")];
  const [buttons, sandbox] = [switches(id, id, act), sandboxDetails(id)];
  const header = h("header", title, state, buttons.element);
  return {
    element: h("article.controlled.card", { "aria-label": id }, header, limits, sandbox.element),
    show(agent) {
      fill(title, agent.name || id, agent.observed && h("span.tag", "observed"));
      fill(limits, agent.limits.length ? agent.limits.map(limitRow) : h("li.muted", "No limits."));
      sandbox.show(agent.sandbox);
    },
    showStops(stopped) {
      buttons.show(stopped);
      fill(state, (stopped.has(id) || stopped.has(EVERY_AGENT)) && badge("deny", "Stopped"));
    },
  };
}

function limitRow({ on, calls, per, action, used, source: place }) {
  const size = `${count(calls, "call")} per ${per}${action === "ask" ? ", then it asks" : ""}`;
  const bar = { value: used, max: calls, high: calls * 0.8, "aria-label": `Used of ${on}` };
  return h(
    "li",
    h("span", h("code", on), " ", source(place)),
    used === null ? h("span.muted", size) : h("span", h("b", used), ` of ${size}`),
    used !== null && h("meter", bar),
  );
}

function approvalRow({ id, agent, rule, conversation, approver, expires }, act) {
  const left = `${duration(expires - Date.now() / 1000)} left`;
  const named = rule.replace(`agent ${agent}: `, "");
  const scope = conversation ? `For one conversation, at most ${left}` : left;
  return h(
    "li",
    h("div", h("strong", agent), " ", h("code", named), h("p.muted", `${scope}. By ${approver}.`)),
    // The second click of a double click lands on the row that has moved up.
    h("button", { onclick: (event) => event.detail > 1 || act("revoke", id) }, "Revoke"),
  );
}
