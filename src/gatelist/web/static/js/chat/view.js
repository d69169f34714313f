// Chat with an agent, and the conversations that can be resumed.

import { get, oneAtATime } from "../api.js";
import { arrange, fill, h, setOptions } from "../dom.js";
import { icon } from "../icons.js";
import { connection, overview } from "../live.js";
import { empty, field, notice } from "../parts.js";
import { remember } from "../route.js";
import { shifted } from "../steady.js";
import { createComposer } from "./composer.js";
import { createHistory } from "./history.js";
import { listSkills } from "./link.js";
import { createSession } from "./session.js";

const label = ({ id, name }) => (name && name !== id ? `${name} (${id})` : id);

export function chatView() {
  const composer = createComposer({
    onSend: (text) => shown.send(text),
    onStop: () => shown.stop(),
  });
  const history = createHistory({ onChoose: resume, stateOf });
  const picker = h("select", { onchange: () => begin(picker.value) });
  const toggle = h("button.history", { onclick: () => showHistory() }, "History");
  const fresh = h("button", { onclick: () => begin(shown?.agent).focus() }, icon("plus"), "New");
  const note = h("div.note");
  const stage = h("div.stage");
  const element = h(
    "section.chat",
    h("h1.unseen", "Chat"),
    h("div.toolbar", field("Agent", picker), fresh, toggle),
    history.element,
    h("div.talk", note, stage, composer.element),
  );
  const busy = new Set();
  let shown = null;
  // What is to be shown next: `{agent}` until the agents are known, `{conversation}` while it loads.
  let wanted = {};

  const agents = () => overview.get()?.agents ?? [];
  const known = (agent) => agents().find(({ id }) => id === agent);
  const running = (id) => [...busy].find((session) => session.id === id);

  const loadSkills = oneAtATime(async () => {
    if (element.hidden || !known(shown?.agent)) return;
    composer.setSkills(await listSkills(shown.agent, shown.id));
  });

  function stateOf(id) {
    return { current: id === shown?.id, busy: running(id), asking: running(id)?.asking };
  }

  function showHistory(open = toggle.ariaExpanded !== "true") {
    toggle.ariaExpanded = open;
  }

  function onChange(session) {
    if (session.busy) busy.add(session);
    else busy.delete(session);
    if (session === shown) render();
    history.load();
  }

  function show(session, message) {
    [shown, wanted] = [session, null];
    arrange(stage, [session.transcript.element]);
    session.transcript.toEnd();
    fill(note, message);
    showHistory(false);
    composer.setSkills([]);
    render();
    shifted();
    loadSkills();
    return composer;
  }

  function render() {
    const { agent, id, begun } = shown;
    // A conversation keeps its agent, even one that has since left the policy.
    const gone = begun && !known(agent) ? [[agent, `${agent} (not in the policy)`]] : [];
    setOptions(picker, [...agents().map((each) => [each.id, label(each)]), ...gone]);
    picker.value = agent;
    if (begun) fill(note, gone.length > 0 && goneNote(agent));
    else shown.transcript.greet(greeting(known(agent)));
    composer.element.hidden = !known(agent) && !shown.busy;
    composer.setBusy(shown.busy);
    history.mark();
    if (!wanted) remember("chat", id ? { conversation: id } : { agent });
  }

  function begin(agent, message) {
    const chosen = known(agent) ?? known(overview.get()?.default_agent) ?? agents()[0];
    const gone = agent && !known(agent) && goneNote(agent);
    return show(createSession({ agent: chosen?.id ?? "", onChange }), message ?? gone);
  }

  async function resume(id) {
    if (running(id)) return show(running(id)).focus();
    const own = (wanted = { conversation: id });
    try {
      const { agent, frames } = await get("transcript", { id });
      if (wanted === own) show(createSession({ id, agent, frames, onChange })).focus();
    } catch (error) {
      if (wanted === own) begin(shown?.agent, notice("error", error.message));
    }
  }

  function open({ conversation, agent }) {
    if (conversation) return conversation === shown?.id ? render() : resume(conversation);
    if (!shown || (agent && (shown.id || agent !== shown.agent))) begin(agent);
    else render();
  }

  function onShow(state) {
    if (overview.get()) open(state);
    else wanted = state;
    history.load();
    loadSkills();
  }

  let opened = false;
  overview.watch(() => {
    if (!opened) open(wanted);
    else if (shown?.begun || known(shown?.agent)) render();
    else if (shown && !wanted) begin(shown.agent);
    opened = true;
    loadSkills();
  });
  connection.watch((state) => state === "live" && !element.hidden && history.load());
  return { element, onShow };
}

function goneNote(agent) {
  return notice("warning", `The agent '${agent}' is no longer in the policy. Choose another.`);
}

function greeting(agent) {
  if (!agent) return empty("chat", "No agents yet", "Add one to the policy file.");
  const text = ["It has what the policy gives it. Type ", h("code", "/skill"), " for a skill."];
  return empty("chat", `Talk to ${label(agent)}`, text);
}
