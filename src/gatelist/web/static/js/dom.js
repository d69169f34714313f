// Builds elements. Text only ever becomes a text node, so nobody's words can become markup.

import { readable } from "./text.js";

const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : readable(String(child))));

/** `h("button.primary", {onclick}, "Save")`. The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
}

/** Like `fill`, but what stays is not moved, and so keeps its focus and its selection. */
export function arrange(parent, elements) {
  const wanted = new Set(elements);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const element of elements) {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
}

/** Sets `[value, label]` options, and keeps the choice if it is still among them. */
export function setOptions(select, options) {
  const shown = [...select.options].map((option) => [option.value, option.text]);
  if (JSON.stringify(shown) === JSON.stringify(options)) return;
  const chosen = select.value;
  fill(
    select,
    options.map(([value, label]) => h("option", { value }, label)),
  );
  if (options.some(([value]) => value === chosen)) select.value = chosen;
}
