// The frame around the views: navigation, counts and banners.

import { accessView } from "./access/view.js";
import { approvalsView } from "./approvals.js";
import { chatView } from "./chat/view.js";
import { controlsView, EVERY_AGENT } from "./controls/view.js";
import { fill, h } from "./dom.js";
import { healthView } from "./health.js";
import { icon } from "./icons.js";
import { asks, connect, connection, controls, faults, findings, overview } from "./live.js";
import { logView } from "./log.js";
import { notice, source } from "./parts.js";
import { currentRoute } from "./route.js";
import { shifted } from "./steady.js";
import { themeButton } from "./theme.js";

const CONNECTION = { connecting: "Connecting", live: "Live", lost: "Offline", locked: "Offline" };

// A view is `{element, onShow?}`. It is made once, and `onShow` gets the state in the address.
const views = Object.entries({
  access: ["Access", accessView()],
  health: ["Health", healthView()],
  approvals: ["Approvals", approvalsView()],
  controls: ["Controls", controlsView()],
  log: ["Log", logView()],
  chat: ["Chat", chatView()],
}).map(([name, [title, view]]) => {
  const tally = h("span.tally");
  const attributes = { href: `#${name}`, "data-view": name };
  const link = h("a", attributes, icon(name), h("span", title), tally);
  return { name, title, link, tally, ...view };
});

const projectName = h("span.project");
const status = h("span.connection", { role: "status" });
const banners = h("div.banners", { role: "alert" });

const named = (name) => views.find((view) => view.name === name);
const current = () => named(currentRoute().name) ?? views[0];

function showView() {
  const shown = current();
  for (const view of views) {
    view.element.hidden = view !== shown;
    view.link.ariaCurrent = view === shown ? "page" : null;
  }
  shown.onShow?.(currentRoute().state);
  showCounts();
}

function showCounts() {
  const waiting = asks.get().length;
  const faulty = findings.get()?.filter(({ level }) => level !== "info") ?? [];
  const worst = faulty.some(({ level }) => level === "error") ? "error" : "warning";
  fill(named("approvals").tally, waiting || "");
  fill(named("health").tally, faulty.length || "");
  named("health").tally.dataset.level = worst;
  document.title = `${waiting ? `(${waiting}) ` : ""}${current().title} · gatelist`;
}

function connectionBanner() {
  const command = h("code", "gatelist web");
  const [title, ...text] =
    {
      lost: ["Connection lost.", " What you see may be stale. Waiting for ", command, "."],
      locked: ["The token has changed.", " Open the address that ", command, " printed."],
    }[connection.get()] ?? [];
  return title && notice("warning", h("strong", title), text);
}

function brokenSaveBanner() {
  const broken = overview.get()?.broken;
  const title = h("strong", "The saved policy does not load, so the last good one is shown.");
  return broken && notice("error", title, h("p", source(broken.source), " ", broken.message));
}

function stopBanner() {
  const stopped = controls.get().stops.map(({ agent }) => agent);
  const who = stopped.includes(EVERY_AGENT) ? "every agent" : stopped.join(", ");
  const link = h("a", { href: "#controls" }, "Resume under Controls");
  return who && notice("error", h("strong", `Stopped: ${who}.`), " Every call is refused. ", link);
}

function showBanners() {
  fill(status, CONNECTION[connection.get()]);
  status.dataset.state = connection.get();
  const failures = new Set(Object.values(faults.get()).filter(Boolean));
  const next = h(
    "div",
    connectionBanner(),
    stopBanner(),
    brokenSaveBanner(),
    [...failures].map((message) => notice("error", message)),
  );
  // A screen reader would read out an unchanged alert again.
  if (next.textContent !== banners.textContent) fill(banners, [...next.children]);
}

function focusSearch(event) {
  const search = current().element.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea")) return;
  event.preventDefault();
  search.focus();
}

document.body.append(
  h(
    "header.top",
    h("img", { src: "/static/logo.svg", alt: "", width: 26, height: 26 }),
    h("strong", "gatelist"),
    projectName,
    h(
      "nav",
      { "aria-label": "Views" },
      views.map((view) => view.link),
    ),
    status,
    themeButton(),
  ),
  banners,
  h(
    "main",
    views.map((view) => view.element),
  ),
);

overview.watch(({ name }) => fill(projectName, name));
for (const signal of [asks, findings]) signal.watch(showCounts);
for (const signal of [connection, controls, faults, overview]) signal.watch(showBanners);
new ResizeObserver(shifted).observe(banners);
addEventListener("hashchange", showView);
addEventListener("keydown", focusSearch);
showView();
showBanners();
connect();
