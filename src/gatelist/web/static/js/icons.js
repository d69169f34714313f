const SVG = "http://www.w3.org/2000/svg";
const CIRCLE = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";

const PATHS = {
  allow: "M5 12.5l4.5 4.5L19 7",
  ask: "M8 8.4a4 4 0 1 1 6 3.4c-1.2.7-2 1.3-2 2.6M12 19.5v.01",
  deny: "M7 7l10 10M17 7L7 17",
  access: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  health: "M3 12h4l3-7 4 14 3-7h4",
  approvals: "M12 3l8 3v6c0 4.5-3.2 7.7-8 9-4.8-1.3-8-4.5-8-9V6zM9 12l2 2 4-4",
  log: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  chat: "M4 5h16v11H10l-4 4v-4H4z",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l4 4",
  close: "M6 6l12 12M18 6L6 18",
  chevron: "M9 6l6 6-6 6",
  plus: "M12 5v14M5 12h14",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4a8.5 8.5 0 1 0 10.5 10.5z",
  controls: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4v6M9 14v6",
  preset: "M7 4h10v16l-5-4-5 4z",
  include: "M6 3h8l4 4v14H6zM14 3v4h4",
  outer: "M3 11l9-7 9 7M6 10v10h12V10",
  fine: `${CIRCLE}M8 12.5l3 3 5-6`,
  error: `${CIRCLE}M9 9l6 6M15 9l-6 6`,
  warning: "M12 4l9 16H3zM12 10v4M12 17v.01",
  info: `${CIRCLE}M12 11v5M12 8v.01`,
  clock: `${CIRCLE}M12 7v5l3 2`,
};

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
