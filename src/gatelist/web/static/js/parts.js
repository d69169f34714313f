// The pieces that more than one view is made of.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { pieces } from "./text.js";

export const VERDICTS = { allow: "Allow", ask: "Ask", deny: "Deny" };

export const badge = (verdict, label = VERDICTS[verdict] ?? verdict, symbol = verdict) =>
  h("span.badge", { "data-verdict": verdict }, icon(symbol), label);

export const source = (place) => place && h("code.source", place);

/** A value that a person may approve. Its escapes are marked, unlike text that spells one. */
export const exact = (text) =>
  pieces(text).map((part, index) => (index % 2 ? h("mark", { title: "Invisible" }, part) : part));

/** Text in which `backticks` mark code. */
export const paragraph = (text) =>
  h(
    "p",
    text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", part) : part)),
  );

export const empty = (symbol, title, ...text) =>
  h("div.empty", icon(symbol), h("h2", title), h("p", text));

export const notice = (level, ...text) =>
  h("div.notice", { "data-level": level }, icon(level), h("div", text));

export const heading = (title, text, ...rest) =>
  h("header.heading", h("div", h("h1", title), h("p", text)), rest);

export const field = (label, control) => h("label.field", h("span", label), control);

export function searchBox(label, oninput) {
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, oninput });
  return { input, element: h("div.search", icon("search"), input) };
}

/** `[term, value]` pairs, without those that have no value. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(([, value]) => value).map(([term, value]) => [h("dt", term), h("dd", value)]),
  );

/** A call's arguments, whole. Text is shown as it is, without JSON's quotes and escapes. */
export function argumentList(values) {
  const entries = Object.entries(typeof values === "string" ? { text: values } : (values ?? {}));
  if (!entries.length) return h("p.muted", "No arguments.");
  const shown = (value) =>
    exact(typeof value === "string" && value.trim() ? value : JSON.stringify(value, null, 2));
  const entry = ([name, value]) => h("div", h("dt", exact(name)), h("dd", h("pre", shown(value))));
  return h("dl.arguments", entries.map(entry));
}
