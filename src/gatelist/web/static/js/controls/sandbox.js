// What one agent's sandbox holds. Laying it out walks the project, so that waits until it is opened.

import { get, oneAtATime } from "../api.js";
import { fill, h } from "../dom.js";
import { revision } from "../live.js";
import { exact, facts, notice, source } from "../parts.js";

const OFF = "The sandbox is off, so this is what only gatelist exec would hold.";

export function sandboxDetails(agent) {
  const [summary, body] = [h("summary"), h("div", h("p.muted", "Reading the project."))];
  const load = oneAtATime(async () => {
    if (!element.open) return;
    fill(body, await get("sandbox", { agent }).then(box, (error) => notice("error", error.message)));
  });
  const element = h("details.sandbox", { ontoggle: load }, summary, body);
  revision.watch(load);
  return { element, show: (mode) => fill(summary, `Sandbox: ${mode}`) };
}

const list = (items, none) => (items.length ? h("ul", items.map((each) => h("li", each))) : none);

function box(found) {
  const inside = (path) => (path === found.root ? "." : path.replace(`${found.root}/`, ""));
  const place = ({ path, source: why }) => [h("code", exact(inside(path))), " ", source(why)];
  const steps = (sieves) =>
    sieves.flat().map(({ open, patterns }) => [open ? "Open: " : "Closed: ", h("code", patterns.join(", "))]);
  return [
    found.mode === "off" && notice("info", OFF),
    found.unavailable && notice("warning", `It cannot start here: ${found.unavailable}`),
    facts([
      ["Hidden", list(found.hidden.map(place), "Nothing")],
      ["Read-only", list([...found.read_only.map(place)], "Nothing")],
      ["Writable", list(found.writable.map(place), "Nothing")],
      ["Hosts", list(steps(found.hosts), "The machine's own network")],
      ["Variables", list(steps(found.env), "All")],
      ["Sockets", list(found.sockets, "None")],
      ["Not held", list(found.not_held)],
    ]),
  ];
}
