// What the views share, kept current by the server's feed.

import { get, oneAtATime, openSocket } from "./api.js";

const RETRY_MS = 1500;
// The server speaks every few seconds. A tunnel that has died does not close the socket.
const SILENCE_MS = 10_000;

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
export const findings = signal(null);
export const asks = signal([]);
/** The `stops` and the `standing` approvals that are in force. */
export const controls = signal({ stops: [], standing: [] });
/** Why a part of the console does not work, by part. */
export const faults = signal({});

const setFault = (part, message) => faults.set({ ...faults.get(), [part]: message });

let urgent = null;

/** The checks take seconds of the server's time, so they wait for what is on the screen. */
export const beforeTheChecks = (work) => (urgent = work);

function loader(path, query, onLoad) {
  return oneAtATime(async () => {
    try {
      onLoad(await get(path, query));
      setFault(path, "");
    } catch (error) {
      if (error.status === 401) connection.set("locked");
      else if (error.status) setFault(path, error.message);
    }
  });
}

const loadOverview = loader("overview", { findings: "no" }, overview.set);
const loadFindings = loader("findings", {}, (body) => findings.set(body.findings));

const FRAMES = {
  changed: (frame) => revision.set(frame.revision),
  logged: (frame) => logged.set(frame.end),
  asks: (frame) => asks.set(frame.asks),
  controls: (frame) => controls.set(frame),
  fault: (frame) => setFault(frame.part, frame.message),
};

export function connect() {
  let silence = setTimeout(onLost, SILENCE_MS);
  let lost = false;
  const socket = openSocket("/api/live", (frame) => {
    if (lost) return;
    clearTimeout(silence);
    silence = setTimeout(onLost, SILENCE_MS);
    if (connection.get() !== "live") connection.set("live");
    FRAMES[frame.type]?.(frame);
  });

  function onLost() {
    if (lost) return;
    lost = true;
    socket.close();
    if (connection.get() === "locked") return;
    connection.set("lost");
    // A socket is not told why it was refused, but a request is.
    loadOverview();
    setTimeout(connect, RETRY_MS);
  }

  socket.addEventListener("close", onLost);
}

revision.watch(async () => {
  await loadOverview();
  await urgent;
  loadFindings();
});
