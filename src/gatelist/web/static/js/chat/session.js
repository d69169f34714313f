// One conversation. It has its own socket and transcript, so its turn goes on out of sight.

import { createLink } from "./link.js";
import { createTranscript } from "./transcript.js";

const LOST = "The connection was lost. What was done is kept; send again to go on.";

/** It has no `id` until its first turn. `onChange` hears when `id`, `busy` or `asking` changes. */
export function createSession({ id, agent, frames = [], onChange }) {
  const link = createLink({ onFrame, onLost });
  const transcript = createTranscript(frames, (answer) => link.send({ action: "answer", ...answer }));
  const session = { id, agent, begun: Boolean(id), busy: false, asking: false, transcript };

  function update(fields) {
    Object.assign(session, fields);
    onChange(session);
  }

  function onFrame(frame) {
    transcript.add(frame);
    if (frame.type === "session") update({ id: frame.session_id });
    if (frame.type === "ask" || frame.type === "ask_closed") update({ asking: frame.type === "ask" });
    if (frame.type !== "done") return;
    link.close();
    update({ busy: false, asking: false });
  }

  function onLost() {
    onFrame({ type: "error", text: LOST });
    onFrame({ type: "done" });
  }

  session.send = (text) => {
    transcript.begin(text);
    link.send({ action: "chat", agent_id: agent, session_id: session.id, text, can_answer: true });
    update({ begun: true, busy: true });
  };
  session.stop = () => link.send({ action: "cancel" });
  return session;
}
