// The address holds the view and what is chosen in it, as in `#log?agent=clerk`.

export function currentRoute() {
  const [, name, query] = /^#?([^?]*)\??(.*)/.exec(location.hash);
  return { name, state: Object.fromEntries(new URLSearchParams(query)) };
}

export function linkTo(name, state = {}) {
  const query = String(new URLSearchParams(Object.entries(state).filter(([, value]) => value)));
  return query ? `#${name}?${query}` : `#${name}`;
}

/** Keeps a view's state for its link and, while it is shown, in the address. */
export function remember(name, state) {
  const link = document.querySelector(`nav a[data-view="${name}"]`);
  link.href = linkTo(name, state);
  if (link.ariaCurrent && link.hash !== location.hash) history.replaceState(null, "", link.href);
}
