// Doctor's findings, and the state of each server.

import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { findings, overview } from "./live.js";
import { empty, heading, paragraph, source } from "./parts.js";

const LEVELS = { error: "Error", warning: "Warning", info: "Note" };
const STATES = {
  running: ["fine", "Running"],
  starting: ["clock", "Starting"],
  restarting: ["warning", "Restarting"],
  failed: ["error", "Failed"],
  stopped: ["info", "Stopped"],
  unused: ["info", "Not started"],
};

const status = (level, label) => h("span.status", { "data-level": level }, icon(level), label);

const finding = ({ level, message, source: place }) =>
  h("li", status(level, LEVELS[level]), paragraph(message), source(place));

function server({ name, state, error, transport, version, offers, source: place }) {
  const offered = Object.entries(offers).filter(([, number]) => number);
  const text = {
    running: offered.map(([noun, number]) => count(number, noun)).join(", ") || "Offers nothing.",
    unused: "No agent may use it.",
  };
  return h(
    "li",
    status(...STATES[state]),
    h(
      "div",
      h("strong", name),
      h("span.tag", transport),
      state === "running" && h("span.tag", `MCP ${version}`),
      paragraph(error || text[state] || ""),
    ),
    source(place),
  );
}

const list = (title, items, whenEmpty) => [
  h("h2", title),
  items.length ? h("ul.checks.card", { "aria-label": title }, items) : h("div.card", whenEmpty),
];

export function healthView() {
  const content = h("div", empty("clock", "Checking the policy", "One moment."));
  function render() {
    if (!findings.get() || !overview.get()) return;
    const [found, { servers }] = [findings.get(), overview.get()];
    const noServers = ["Those under ", h("code", "servers:"), " in the policy file appear here."];
    fill(
      content,
      list("Findings", found.map(finding), empty("fine", "Nothing to mend", "All checks pass.")),
      list("Servers", servers.map(server), empty("health", "No servers", noServers)),
    );
  }
  for (const signal of [findings, overview]) signal.watch(render);
  const about = ["What ", h("code", "gatelist doctor"), " finds, checked again at every save."];
  return { element: h("section.page", h("div.column", heading("Health", about), content)) };
}
