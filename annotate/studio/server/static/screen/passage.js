// A text, with boxes painted behind it. The text is one node that never changes, so nothing moves under the pointer.
// A range is [start, end] in code points, as everywhere in spanmill.

import { make } from "./elements.js";

/** The first index at which `holds` is true, or the length. It must be true from there on. */
export function bisect(list, holds) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    holds(list[middle]) ? (high = middle) : (low = middle + 1);
  }
  return low;
}

export class Passage {
  /** The range of each character as people see it, such as a whole emoji, without the white space. */
  letters = [];
  #characters;
  #units = [0]; // The browser counts in UTF-16.
  #boxes = [];

  /** The lines leave room for so many underlines, one under the other. */
  constructor(text, underlines = 0) {
    this.#characters = [...text];
    for (const character of this.#characters) this.#units.push(this.#units.at(-1) + character.length);
    let reached = 0;
    for (const { segment } of new Intl.Segmenter().segment(text)) {
      const start = reached;
      reached += [...segment].length;
      if (segment.trim()) this.letters.push([start, reached]);
    }
    this.text = make("div", { className: "text" }, text || " ");
    this.paint = make("div", { className: "paint", ariaHidden: true });
    this.element = make("div", { className: "passage" }, this.paint, this.text);
    this.element.style.setProperty("--underlines", underlines);
    new ResizeObserver(() => this.draw(this.#boxes)).observe(this.text);
  }

  slice = (range) => this.#characters.slice(...range).join("");

  get #lineHeight() {
    return parseFloat(getComputedStyle(this.text).lineHeight);
  }

  /** For each line that the range touches: its `line` number, and its `left` and `right` within the text. */
  #rows([start, end]) {
    const range = new Range();
    range.setStart(this.text.firstChild, this.#units[start]);
    range.setEnd(this.text.firstChild, this.#units[end]);
    const frame = this.text.getBoundingClientRect();
    const rectangles = [...range.getClientRects()];
    const visible = rectangles.filter((one) => one.width);
    const [rows, lineHeight] = [[], this.#lineHeight];
    for (const { top, height, left, right } of visible.length ? visible : rectangles) {
      const line = Math.floor((top + height / 2 - frame.top) / lineHeight);
      if (rows.at(-1)?.line !== line) rows.push({ line, left: Infinity, right: 0 });
      const row = rows.at(-1);
      [row.left, row.right] = [Math.min(row.left, left - frame.left), Math.max(row.right, right - frame.left)];
    }
    return rows;
  }

  /** Where on the screen the range begins or ends. */
  pointOf(range, side = 0) {
    const [frame, row] = [this.text.getBoundingClientRect(), this.#rows(range).at(-side)];
    return { x: frame.left + (side ? row.right : row.left), y: frame.top + (row.line + 0.5) * this.#lineHeight };
  }

  /** The `letter` nearest to any point, its nearer `edge`, and whether the point is `onText` or in a margin. */
  nearest({ x, y }) {
    const frame = this.text.getBoundingClientRect();
    const [across, line] = [x - frame.left, Math.floor((y - frame.top) / this.#lineHeight)];
    const firstBelow = (above) => bisect(this.letters, (letter) => this.#rows(letter).at(-1)?.line > above);
    const [first, beyond] = [firstBelow(line - 1), firstBelow(line)];
    if (first === beyond) {
      const letter = this.letters[Math.max(first - 1, 0)] ?? [0, 0];
      return { letter, edge: letter[first ? 1 : 0], onText: false };
    }
    const placed = this.letters.slice(first, beyond).map((letter) => ({ letter, ...this.#rows(letter).at(-1) }));
    const distance = ({ left, right }) => Math.max(left - across, across - right, 0);
    const best = placed.reduce((one, other) => (distance(other) < distance(one) ? other : one));
    return { letter: best.letter, edge: best.letter[across > (best.left + best.right) / 2 ? 1 : 0], onText: distance(best) < 12 };
  }

  /** The letter on the next line up (-1) or down (1) that has any. */
  beside(letter, direction) {
    const { x, y } = this.pointOf(letter);
    const line = this.#rows(letter)[0].line;
    const beyond = bisect(this.letters, (other) => this.#rows(other).at(-1)?.line > (direction > 0 ? line : line - 1));
    const reached = this.letters[direction > 0 ? beyond : beyond - 1];
    return this.nearest({ x: x + 1, y: reached ? this.pointOf(reached).y : y }).letter;
  }

  /** Each box has a `range` and a `kind`. It may have a `number` or `handles`; an underline has a `depth` and a `colour`. */
  draw(boxes) {
    this.#boxes = boxes;
    if (!this.element.isConnected) return;
    const painted = boxes.flatMap(({ range, kind, number, depth, colour, handles }) => {
      const pieces = this.#rows(range).map(({ line, left, right }) => {
        const piece = make("div", { className: kind });
        piece.style.cssText = `--row: ${line}; left: ${left}px; width: ${right - left}px`;
        if (colour) piece.style.cssText += `--depth: ${depth}; background: ${colour}`;
        return piece;
      });
      if (handles) [pieces[0], pieces.at(-1)].forEach((piece, side) => piece?.append(handle(side)));
      else if (number && pieces.length) pieces[0].dataset.number = number;
      return pieces;
    });
    this.paint.replaceChildren(...painted);
  }

  /** Scroll only if the range begins out of view, or under the question. */
  reveal(range) {
    const pane = this.element.closest("#reading");
    const [frame, { y }] = [pane.getBoundingClientRect(), this.pointOf(range)];
    const top = Math.max(frame.top, pane.firstElementChild.getBoundingClientRect().bottom);
    if (y < top + 20 || y > frame.bottom - 20) pane.scrollTop += y - (top + (frame.bottom - top) / 3);
  }
}

function handle(side) {
  const knob = make("i", { className: `handle ${side ? "end" : "start"}` });
  knob.dataset.side = side;
  return knob;
}
