// The chat socket, opened when there is something to send.

import { openSocket } from "../api.js";

/** `onLost` hears of a socket that closed by itself. */
export function createLink({ onFrame, onLost }) {
  let socket = null;

  function open() {
    const own = openSocket("/ws", (frame) => own === socket && onFrame(frame));
    own.addEventListener("close", () => {
      if (own !== socket) return;
      socket = null;
      onLost();
    });
    return own;
  }

  function send(frame) {
    socket ??= open();
    const own = socket;
    const write = () => own.send(JSON.stringify(frame));
    if (own.readyState === WebSocket.CONNECTING) own.addEventListener("open", write);
    else write();
  }

  /** This ends a running turn. */
  function close() {
    socket?.close();
    socket = null;
  }

  return { send, close };
}

/** The skills that an agent may use. It has its own socket, so that it never waits on a turn. */
export function listSkills(agent, session) {
  return new Promise((resolve) => {
    const link = createLink({
      onFrame(frame) {
        resolve(frame.skills ?? []);
        link.close();
      },
      onLost: () => resolve([]),
    });
    link.send({ action: "list", agent_id: agent, session_id: session });
  });
}
