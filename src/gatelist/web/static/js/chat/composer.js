// Where a message is typed, with completion of the commands and the agent's skills.

import { fill, h } from "../dom.js";
import { guard } from "../steady.js";

const MAX_SUGGESTIONS = 50;
const COMMANDS = [
  { text: "/skill ", description: "Load a skill, then say what to do with it" },
  { text: "/skills", description: "List this agent's skills" },
  { text: "/tools", description: "List this agent's tools" },
];

function suggestionsFor(typed, skills) {
  const begun = /^\/skill +(\S*)$/.exec(typed)?.[1].toLowerCase();
  if (begun === undefined) {
    return COMMANDS.filter(({ text }) => typed && text.startsWith(typed));
  }
  return skills
    .filter(({ name }) => name.toLowerCase().includes(begun))
    .slice(0, MAX_SUGGESTIONS)
    .map(({ name, description }) => ({ text: `/skill ${name} `, description }));
}

export function createComposer({ onSend, onStop }) {
  const menu = h("ul.menu.card", { id: "completions", role: "listbox", hidden: "" });
  const input = h("textarea", {
    rows: 1,
    role: "combobox",
    placeholder: "Write a message, or / for commands",
    "aria-label": "Message",
    "aria-autocomplete": "list",
    "aria-expanded": false,
    "aria-controls": menu.id,
    oninput: suggest,
    onblur: () => offer([]),
    onkeydown,
  });
  const send = h("button.primary", { onclick: submit }, "Send");
  const stop = h("button", { onclick: onStop, hidden: "" }, "Stop");
  const element = h("div.composer", { hidden: "" }, menu, input, send, stop);
  // Stop takes the place of Send.
  const guarded = guard([stop]);
  let skills = [];
  let offered = [];
  let active = 0;

  function suggest() {
    offer(suggestionsFor(input.value, skills));
  }

  /** No skill is chosen at first: a name that was typed whole may be one that is not offered. */
  function offer(suggestions, index = /^\/skill\s/.test(input.value) ? -1 : 0) {
    [offered, active] = [suggestions, index];
    fill(menu, offered.map(option));
    menu.hidden = !offered.length;
    input.ariaExpanded = !menu.hidden;
    input.setAttribute("aria-activedescendant", menu.children[active]?.id ?? "");
    menu.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function option({ text, description }, index) {
    function onmousedown(event) {
      event.preventDefault();
      accept(text);
    }
    const id = `completion-${index}`;
    const attributes = { id, role: "option", "aria-selected": index === active, onmousedown };
    return h("li", attributes, h("code", text), h("span", description));
  }

  function accept(text) {
    input.value = text;
    offer(suggestionsFor(text, skills).filter((each) => each.text !== text));
  }

  function onkeydown(event) {
    if (event.isComposing || event.shiftKey) return;
    const moveTo = (index) => offer(offered, (index + offered.length) % offered.length);
    const complete = () => accept(offered[Math.max(active, 0)].text);
    const inMenu = {
      ArrowDown: () => moveTo(active + 1),
      ArrowUp: () => moveTo(Math.max(active, 0) - 1),
      Escape: () => offer([]),
      Tab: complete,
      Enter: active < 0 || offered[active]?.text === input.value ? submit : complete,
    };
    const act = (offered.length ? inMenu : { Enter: submit })[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  }

  function submit() {
    const text = input.value.trim();
    if (!text || send.hidden) return;
    input.value = "";
    offer([]);
    input.focus();
    onSend(text);
  }

  function setSkills(next) {
    skills = next;
    if (document.activeElement === input) suggest();
  }

  function setBusy(busy) {
    if (busy && stop.hidden) guarded.restart();
    [send.hidden, stop.hidden] = [busy, !busy];
  }

  return { element, setSkills, setBusy, focus: () => input.focus() };
}
