// A scrolling grid that holds only the cells in view, and one cursor for mouse and keyboard.

import { arrange, fill, h } from "../dom.js";
import { headerCells, paintRow, rowElement } from "./rows.js";

const SPARE_ROWS = 2;
// Columns are drawn in blocks, so that scrolling sideways seldom has to make the rows again.
const COLUMN_BLOCK = 4;
const CURSOR_ID = "matrix-cursor";

const clamp = (value, length) => Math.max(0, Math.min(length - 1, value));

/**
 * `onChoose(row, agent)` hears of a click or Enter, `onMove(row, agent)` of the arrow keys, and
 * `onDraw()` that other cells may have come into view.
 */
export function createGrid({ onChoose, onMove, onDraw }) {
  const within = h("strong.within");
  const head = h("div.head", { role: "row", "aria-rowindex": 1 });
  const body = h("div.body", { role: "rowgroup", onclick });
  const element = h(
    "div.grid",
    {
      role: "treegrid",
      tabindex: 0,
      "aria-label": "Access matrix",
      onscroll: draw,
      onkeydown,
      onfocus,
    },
    head,
    body,
  );
  let rows = [];
  let agents = [];
  let drawn = new Map();
  let columns = { first: 0, end: 0 };
  let cursor = null;
  let rowHeight = 1;

  function show(nextRows, nextAgents) {
    // The cursor stays with its item and its agent, wherever they now stand.
    const row = nextRows.findIndex(({ id }) => id === rows[cursor?.row]?.id);
    const column = nextAgents.findIndex(({ id }) => id === agents[cursor?.column]?.id);
    cursor = row < 0 || column < 0 ? null : { row, column };
    [rows, agents, drawn] = [nextRows, nextAgents, new Map()];
    element.style.setProperty("--agents", agents.length);
    element.style.setProperty("--rows", rows.length);
    element.ariaRowCount = rows.length + 1;
    element.ariaColCount = agents.length + 1;
    fill(head, headerCells(agents, within));
    draw();
  }

  function columnsInView() {
    const [names, column] = head.children;
    const blockAt = (x) => x / (column?.offsetWidth || 1) / COLUMN_BLOCK;
    const right = element.scrollLeft + element.clientWidth - (names?.offsetWidth ?? 0);
    return {
      first: Math.floor(blockAt(element.scrollLeft)) * COLUMN_BLOCK,
      end: Math.ceil(blockAt(right)) * COLUMN_BLOCK,
    };
  }

  function draw() {
    const visible = columnsInView();
    const height = parseFloat(getComputedStyle(element).getPropertyValue("--row"));
    if (visible.first !== columns.first || visible.end !== columns.end || height !== rowHeight) {
      drawn.clear();
    }
    [columns, rowHeight] = [visible, height];
    const topmost = Math.floor(element.scrollTop / rowHeight);
    fill(within, rows[topmost]?.entry?.group);
    const first = Math.max(0, topmost - SPARE_ROWS);
    const end = Math.min(rows.length, first + pageSize() + 2 * SPARE_ROWS + 1);
    const next = new Map();
    for (let index = first; index < end; index++) next.set(index, drawn.get(index) ?? make(index));
    drawn = next;
    body.style.setProperty("--skipped", columns.first);
    arrange(body, [...drawn.values()]);
    markCursor();
    onDraw();
  }

  const agentsInView = () => agents.slice(columns.first, columns.end);

  function inView() {
    const entries = [...drawn.keys()].map((index) => rows[index].entry).filter(Boolean);
    return { agents: agentsInView(), entries };
  }

  function repaint() {
    fill(head, headerCells(agents, within));
    for (const [index, row] of drawn) paintRow(row, rows[index], agentsInView());
  }

  /** Puts the cursor on a cell, if the grid has it. */
  function select(key, agent) {
    const row = rows.findIndex(({ id }) => id === key);
    const column = agents.findIndex(({ id }) => id === agent);
    cursor = row < 0 || column < 0 ? null : { row, column };
    markCursor();
    reveal();
  }

  function make(index) {
    const row = rowElement(rows[index], agentsInView());
    [...row.children].forEach((cell, n) => (cell.ariaColIndex = n ? columns.first + n + 1 : 1));
    row.style.top = `${index * rowHeight}px`;
    row.ariaRowIndex = index + 2;
    return row;
  }

  const pageSize = () =>
    Math.max(1, Math.floor((element.clientHeight - head.offsetHeight) / rowHeight));

  function markCursor() {
    document.getElementById(CURSOR_ID)?.removeAttribute("id");
    const cell = drawn.get(cursor?.row)?.querySelector(`[aria-colindex="${cursor.column + 2}"]`);
    if (!cell) return element.removeAttribute("aria-activedescendant");
    cell.id = CURSOR_ID;
    element.setAttribute("aria-activedescendant", CURSOR_ID);
  }

  function moveTo(row, column) {
    cursor = { row: clamp(row, rows.length), column: clamp(column, agents.length) };
    reveal();
  }

  /** Scrolls until the cursor is clear of the header and the names, which stay in place. */
  function reveal() {
    if (!cursor) return;
    const top = cursor.row * rowHeight;
    const least = top + rowHeight + head.offsetHeight - element.clientHeight;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, least));
    const [names, column] = [head.children[0], head.children[cursor.column + 1]];
    const leftmost = column.offsetLeft + column.offsetWidth - element.clientWidth;
    const rightmost = column.offsetLeft - names.offsetWidth;
    element.scrollLeft = Math.min(rightmost, Math.max(element.scrollLeft, leftmost));
    draw();
  }

  const firstWholeColumn = () => Math.ceil(element.scrollLeft / head.lastChild.offsetWidth);

  const tell = (listener) => listener(rows[cursor.row], agents[cursor.column]);

  function onclick({ target }) {
    const row = target.closest(".row");
    if (!row) return;
    const column = (target.closest(".cell")?.ariaColIndex ?? 1) - 2;
    moveTo(row.ariaRowIndex - 2, column < 0 ? (cursor?.column ?? firstWholeColumn()) : column);
    tell(onChoose);
  }

  function onfocus() {
    if (cursor || !element.matches(":focus-visible")) return;
    moveTo(Math.ceil(element.scrollTop / rowHeight), firstWholeColumn());
  }

  function onkeydown(event) {
    if (event.altKey || event.metaKey) return;
    const { row, column } = cursor ?? { row: 0, column: 0 };
    const chooses = event.key === "Enter" || event.key === " ";
    const target = {
      ArrowUp: [row - 1, column],
      ArrowDown: [row + 1, column],
      ArrowLeft: [row, column - 1],
      ArrowRight: [row, column + 1],
      PageUp: [row - pageSize(), column],
      PageDown: [row + pageSize(), column],
      Home: event.ctrlKey ? [0, column] : [row, 0],
      End: event.ctrlKey ? [Infinity, column] : [row, Infinity],
    }[event.key];
    if (!target && !chooses) return;
    event.preventDefault();
    moveTo(...(target ?? [row, column]));
    tell(chooses ? onChoose : onMove);
  }

  new ResizeObserver(draw).observe(element);
  return { element, show, repaint, reveal, select, inView };
}
