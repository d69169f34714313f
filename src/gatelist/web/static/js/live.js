// What the views share, kept current by the server's feed.

import { get, oneAtATime, openSocket } from "./api.js";

const RETRY_MS = 1500;

function signal(value) {
  const listeners = [];
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener(next);
    },
    watch: (listener) => listeners.push(listener),
  };
}

/** "connecting", "live", "lost", or "locked" once the token is no longer the right one. */
export const connection = signal("connecting");
/** Set whenever the policy or a server has changed. */
export const revision = signal(0);
/** Set whenever the audit log has grown. */
export const logged = signal(0);
export const overview = signal(null);
export const asks = signal([]);
/** Why a part of the console does not work, by part. */
export const faults = signal({});

const setFault = (part, message) => faults.set({ ...faults.get(), [part]: message });

const loadOverview = oneAtATime(async () => {
  try {
    overview.set(await get("overview"));
    setFault("overview", "");
  } catch (error) {
    if (error.status === 401) connection.set("locked");
    else if (error.status) setFault("overview", error.message);
  }
});

const FRAMES = {
  changed: (frame) => revision.set(frame.revision),
  logged: (frame) => logged.set(frame.end),
  asks: (frame) => asks.set(frame.asks),
  fault: (frame) => setFault(frame.part, frame.message),
};

export function connect() {
  const socket = openSocket("/api/live", (frame) => FRAMES[frame.type](frame));
  socket.addEventListener("open", () => {
    faults.set({});
    connection.set("live");
  });
  socket.addEventListener("close", async () => {
    connection.set("lost");
    asks.set([]);
    // A socket is not told why it was refused, but a request is.
    await loadOverview();
    if (connection.get() !== "locked") setTimeout(connect, RETRY_MS);
  });
}

revision.watch(loadOverview);
