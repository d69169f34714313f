// Denials over time, as bars that begin at round times of the reader's own clock.

import { h } from "./dom.js";
import { compact, count, day, moment } from "./format.js";

const DAY = 86400;
const UNITS = [
  [DAY, "day"],
  [3600, "hour"],
  [60, "minute"],
];

function span(seconds) {
  const [size, unit] = UNITS.find(([each]) => seconds >= each);
  return seconds === size ? unit : count(seconds / size, unit);
}

/** When each bar begins. Days are counted on the calendar, as some have 23 or 25 hours. */
function barStarts([from, to], step) {
  const midnight = new Date(from * 1000).setHours(0, 0, 0, 0);
  const starts = [];
  for (let index = 0; ; index++) {
    const date = new Date(midnight);
    if (step >= DAY) date.setDate(date.getDate() + (index * step) / DAY);
    else if (step > 3600) date.setHours((index * step) / 3600);
    else date.setTime(midnight + index * step * 1000);
    if (date > to * 1000) return starts.slice(starts.findLastIndex((at) => at <= from * 1000));
    starts.push(date.getTime());
  }
}

/** `slices` are `[time, denials]`, each short enough to fall within one bar of `step` seconds. */
export function denialChart({ span: period, step, slices }) {
  const starts = barStarts(period, step);
  const counts = starts.map(() => 0);
  for (const [time, number] of slices) {
    const bar = starts.findLastIndex((at) => at <= time * 1000);
    counts[Math.max(0, bar)] += number;
  }
  const most = Math.max(1, ...counts);
  const total = counts.reduce((sum, number) => sum + number, 0);
  const at = (index) => (step >= DAY ? day : moment)(starts[Math.floor(index)]);
  const bars = counts.map((number, index) =>
    h("div", { title: `${at(index)}: ${count(number, "denial")}`, "--share": number / most }),
  );
  const summary = total
    ? `${count(total, "denial")}, at most ${most} at ${at(counts.indexOf(most))}`
    : "No denials";
  return [
    h("figcaption", h("strong", count(total, "denial")), h("span", `A bar for each ${span(step)}`)),
    h("div.bars", { role: "img", "aria-label": summary, "data-most": compact(most) }, bars),
    h("div.axis", h("span", at(0)), h("span", at(counts.length / 2)), h("span", "now")),
  ];
}
