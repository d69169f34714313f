// Chat with an agent, and the conversations that can be resumed.

import { get, oneAtATime } from "../api.js";
import { fill, h, setOptions } from "../dom.js";
import { moment } from "../format.js";
import { icon } from "../icons.js";
import { overview } from "../live.js";
import { empty, field, notice } from "../parts.js";
import { createComposer } from "./composer.js";
import { createLink, listSkills } from "./link.js";
import { createTranscript } from "./transcript.js";

const LOST = "The connection was lost. Finished turns are kept; send again to go on.";

export function chatView() {
  const link = createLink({ onFrame, onLost });
  const transcript = createTranscript({
    onAnswer: (answer) => link.send({ action: "answer", ...answer }),
  });
  const composer = createComposer({ onSend, onStop: () => link.send({ action: "cancel" }) });
  const picker = h("select", { onchange: () => begin() });
  const history = h("ul", { "aria-label": "Conversations" });
  const toggle = h("button.history", { onclick: () => showHistory() }, "History");
  const fresh = h("button", { onclick: () => begin().focus() }, icon("plus"), "New");
  const element = h(
    "section.chat",
    h("h1.unseen", "Chat"),
    h("div.toolbar", field("Agent", picker), fresh, toggle),
    h("aside", h("h2", "Conversations"), history),
    h("div.talk", transcript.element, composer.element),
  );
  // A conversation keeps its agent, even one that has since left the policy and the picker.
  let conversation = { id: undefined, agent: null };
  let busy = false;

  const loadHistory = oneAtATime(async () => {
    try {
      const { conversations } = await get("conversations");
      const none = h("li.muted", "Conversations are kept, and can be resumed from here.");
      fill(history, conversations.length ? conversations.map(historyItem) : none);
      markCurrent();
    } catch (error) {
      fill(history, h("li", notice("error", error.message)));
    }
  });

  const loadSkills = oneAtATime(async () => {
    if (element.hidden || !conversation.agent) return;
    composer.setSkills(await listSkills(conversation.agent, conversation.id));
  });

  function historyItem({ id, agent, title, updated }) {
    const button = h(
      "button.quiet",
      { onclick: () => resume(id, agent), "data-id": id },
      h("span", title || "Untitled"),
      h("small", `${agent} · ${moment(updated * 1000)}`),
    );
    return h("li", button);
  }

  function markCurrent() {
    for (const button of history.querySelectorAll("button")) {
      button.ariaCurrent = button.dataset.id === conversation.id;
    }
  }

  function showHistory(open = toggle.ariaExpanded !== "true") {
    toggle.ariaExpanded = open;
  }

  function setBusy(next) {
    busy = next;
    composer.setBusy(busy);
  }

  function greeting() {
    if (!picker.value) return empty("chat", "No agents yet", "Add one to the policy file.");
    const text = ["It has what the policy gives it. Type ", h("code", "/skill"), " for a skill."];
    return empty("chat", `Talk to ${picker.selectedOptions[0].text}`, text);
  }

  function begin(id = undefined, agent = picker.value, frames = []) {
    link.close();
    setBusy(false);
    conversation = { id, agent };
    picker.value = agent;
    showHistory(false);
    transcript.reset(frames, greeting());
    composer.element.hidden = !agent;
    composer.setSkills([]);
    markCurrent();
    loadSkills();
    return composer;
  }

  async function resume(id, agent) {
    try {
      const { frames } = await get("transcript", { id });
      begin(id, agent, frames).focus();
    } catch (error) {
      transcript.add({ type: "error", text: error.message });
    }
  }

  function onSend(text) {
    conversation.begun = true;
    setBusy(true);
    transcript.add({ type: "message", role: "user", text });
    const { agent, id } = conversation;
    link.send({ action: "chat", agent_id: agent, session_id: id, text, can_answer: true });
  }

  function onFrame(frame) {
    if (frame.type === "session") conversation.id = frame.session_id;
    transcript.add(frame);
    if (frame.type !== "done") return;
    setBusy(false);
    loadHistory();
  }

  function onLost() {
    if (!busy) return;
    onFrame({ type: "error", text: LOST });
    onFrame({ type: "done" });
  }

  overview.watch(({ agents, default_agent: preferred }) => {
    const label = ({ id, name }) => (name && name !== id ? `${name} (${id})` : id);
    setOptions(
      picker,
      agents.map((agent) => [agent.id, label(agent)]),
    );
    if (!conversation.agent && preferred) picker.value = preferred;
    if (conversation.id || conversation.begun) picker.value = conversation.agent;
    else if (picker.value !== conversation.agent) begin();
    loadSkills();
  });

  function onShow() {
    loadHistory();
    loadSkills();
  }

  return { element, onShow };
}
