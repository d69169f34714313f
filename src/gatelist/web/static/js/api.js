// Everything that the page asks of the server, with the token from its own address.

const token = new URLSearchParams(location.search).get("token") ?? "";

const UNREACHABLE = "The console does not answer. Is gatelist web still running?";

/** JSON in which a long integer keeps its digits: a person may be about to approve it. */
function parseExactly(text) {
  return JSON.parse(text, (key, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context
      ? JSON.rawJSON(context.source)
      : value,
  );
}

async function request(path, query, options) {
  const address = `/api/${path}?${new URLSearchParams({ ...query, token })}`;
  const response = await fetch(address, options).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return parseExactly(await response.text());
  const body = await response.json().catch(() => ({}));
  const message = body.error ?? `The console failed (${response.status}). Its terminal says why.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const get = (path, query) => request(path, query);

export const post = (path, body) =>
  request(path, {}, { method: "POST", body: JSON.stringify(body) });

export function openSocket(path, onFrame) {
  const socket = new WebSocket(`ws://${location.host}${path}?${new URLSearchParams({ token })}`);
  socket.addEventListener("message", (event) => onFrame(parseExactly(event.data)));
  return socket;
}

/** Wraps `load` so that one runs at a time, and calls that come meanwhile make one more run. */
export function oneAtATime(load) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await load();
      }
    } finally {
      running = false;
    }
  };
}
