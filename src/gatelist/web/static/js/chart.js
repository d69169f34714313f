// Denials over time, as bars.

import { h } from "./dom.js";
import { count, moment } from "./format.js";

const UNITS = [
  [86400, "day"],
  [3600, "hour"],
  [60, "minute"],
];

function span(seconds) {
  const [size, unit] = UNITS.find(([each]) => seconds >= each);
  return seconds === size ? unit : count(seconds / size, unit);
}

/** `counts` are of steps of `step` seconds, the first of which begins at `start`. */
export function denialChart({ start, step, counts }) {
  const most = Math.max(1, ...counts);
  const total = counts.reduce((sum, number) => sum + number, 0);
  const at = (index) => moment((start + index * step) * 1000);
  const bars = counts.map((number, index) =>
    h("div", { title: `${at(index)}: ${count(number, "denial")}`, "--share": number / most }),
  );
  const summary = total
    ? `${count(total, "denial")}, at most ${most} at ${at(counts.indexOf(most))}`
    : "No denials";
  return [
    h("figcaption", h("strong", count(total, "denial")), h("span", `A bar for each ${span(step)}`)),
    h("div.bars", { role: "img", "aria-label": summary, "data-most": most }, bars),
    h("div.axis", h("span", at(0)), h("span", at(counts.length / 2)), h("span", "now")),
  ];
}
