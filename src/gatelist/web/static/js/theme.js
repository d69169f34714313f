import { h } from "./dom.js";
import { icon } from "./icons.js";

const STORED = "gatelist.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** Switches between light and dark. Choosing the system's own theme goes back to following it. */
export function themeButton() {
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem(STORED) ?? "";
  function onclick() {
    const system = systemIsDark.matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = next === system ? "" : next;
    localStorage.setItem(STORED, root.dataset.theme);
  }
  const label = "Switch between light and dark";
  return h("button.quiet.square", { onclick, "aria-label": label, title: label }, icon("theme"));
}
