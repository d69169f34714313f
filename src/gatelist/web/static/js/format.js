const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const MINUTE = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export const compact = (number) =>
  number < 10_000 ? number.toLocaleString("en") : COMPACT.format(number).replace("K", "k");

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const day = (when) => DAY.format(when);

/** The time, with the day unless that is today. */
export function moment(when, { seconds = false } = {}) {
  const date = new Date(when);
  if (Number.isNaN(date.getTime())) return String(when);
  if (date.toDateString() === new Date().toDateString()) {
    return (seconds ? TIME : MINUTE).format(date);
  }
  return `${DAY.format(date)}, ${MINUTE.format(date)}`;
}

/** An agent, after those that delegated to it. */
export const lineage = ({ agent, via = [] }) => [...via, agent].join(" › ");

export function duration(seconds) {
  const minutes = Math.ceil(seconds / 60);
  if (minutes < 60) return count(Math.max(1, minutes), "minute");
  return count(Math.floor(minutes / 60), "hour") + (minutes % 60 ? ` ${minutes % 60} min` : "");
}
