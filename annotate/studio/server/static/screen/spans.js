// The spans being marked, and every edit of them. They are in order, never overlap, and hold no stray white space.
// This knows nothing of the page: `marking.js` draws it, and `gestures.js` and the keys drive it.

import { bisect } from "./passage.js";

export const overlap = (one, other) => one[0] < other[1] && other[0] < one[1];
export const same = (one, other) => one?.[0] === other?.[0] && one?.[1] === other?.[1];
const holding = (ranges, offset) => ranges.find(([start, end]) => start <= offset && offset < end);
const inOrder = (ranges) => [...ranges].sort((one, other) => one[0] - other[0]);

/** From the first to the last of the units that the range touches; undefined if it touches none. */
function snap([start, end], units) {
  const first = bisect(units, (unit) => unit[1] > start);
  const last = bisect(units, (unit) => unit[0] >= end) - 1;
  return start < end && first <= last ? [units[first][0], units[last][1]] : undefined;
}

export class Spans {
  ranges = [];
  /** The offset that the keys act on, or null. The span that holds it is the selected one. */
  cursor = null;
  /** By character, not by word. It lasts for one span. */
  isExact = false;
  #past = [];
  #undone = [];

  constructor({ letters, words, phrases }) {
    Object.assign(this, { letters, words, phrases });
  }

  /** Begin with these. Those that overlap are joined, as a pull would join them. */
  load(ranges) {
    this.ranges = [];
    for (const range of inOrder(ranges.map((one) => snap(one, this.letters)).filter(Boolean))) {
      const last = this.ranges.at(-1);
      last && overlap(last, range) ? (last[1] = Math.max(last[1], range[1])) : this.ranges.push(range);
    }
  }

  get units() {
    return this.isExact ? this.letters : this.words;
  }

  get selected() {
    return this.cursor === null ? undefined : holding(this.ranges, this.cursor);
  }

  /** What the keys would act on: the selected span, or the word at the cursor. */
  get current() {
    return this.selected ?? (this.cursor === null ? undefined : this.#free(this.units, this.cursor));
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  /** What a drag between two offsets would mark. */
  dragged(from, to) {
    return snap([Math.min(from, to), Math.max(from, to)], this.units);
  }

  /** The span with one side (0 or 1) dragged to an offset. The other side stays, on a word's edge or not. */
  resized(span, side, offset) {
    const kept = span[1 - side];
    const reach = snap(side ? [kept, Math.max(offset, kept + 1)] : [Math.min(offset, kept - 1), kept], this.units) ?? span;
    return side ? [kept, reach[1]] : [reach[0], kept];
  }

  /** It replaces the spans that it overlaps. */
  mark(range) {
    this.#replace((span) => overlap(span, range), [range]);
  }

  /** Mark the unit at this offset, as far as no span has it yet. */
  markAt(offset, units) {
    const range = this.#free(units, offset) ?? this.#free(this.words, offset);
    if (range) this.mark(range);
  }

  #free(units, offset) {
    const unit = holding(units, offset);
    if (!unit || holding(this.ranges, offset)) return undefined;
    const before = this.ranges.findLast((span) => span[1] <= offset)?.[1] ?? 0;
    const after = this.ranges.find((span) => span[0] > offset)?.[0] ?? Infinity;
    return snap([Math.max(unit[0], before), Math.min(unit[1], after)], this.letters);
  }

  remove(...spans) {
    this.#replace((span) => spans.includes(span), []);
  }

  /** The selected span's phrases, if it has several. */
  get pieces() {
    const span = this.selected;
    const phrases = span ? this.phrases.filter((phrase) => overlap(phrase, span)) : [];
    return phrases.length > 1 ? phrases.map(([start, end]) => [Math.max(start, span[0]), Math.min(end, span[1])]) : [];
  }

  split() {
    const { selected, pieces } = this;
    if (pieces.length) this.#replace((span) => span === selected, pieces);
  }

  /** Move one side of the current span by one unit. It stops at a neighbour, so a key never swallows one. */
  nudge(side, direction) {
    const span = this.current;
    if (!span) return;
    const edges = this.units.map((unit) => unit[side]);
    const edge = direction > 0 ? edges.find((at) => at > span[side]) : edges.findLast((at) => at < span[side]);
    const moved = side ? [span[0], edge] : [edge, span[1]];
    if (moved[0] < moved[1] && !this.ranges.some((other) => other !== span && overlap(other, moved))) this.mark(moved);
  }

  /** Move the cursor to the next of these units. A span counts as one, and is never passed over. */
  step(direction, units) {
    const here = this.current ?? [this.cursor, this.cursor + 1];
    const stops = inOrder([...this.ranges, ...units.filter((unit) => !holding(this.ranges, unit[0]))]);
    const stop = direction > 0 ? stops.find(([start]) => start >= here[1]) : stops.findLast(([start]) => start < here[0]);
    if (stop) this.select(stop[0]);
  }

  select(offset) {
    const left = this.selected;
    this.cursor = offset;
    if (left && left !== this.selected) this.isExact = false;
  }

  undo() {
    this.#travel(this.#past, this.#undone);
  }

  redo() {
    this.#travel(this.#undone, this.#past);
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.ranges);
    this.ranges = from.pop();
  }

  #replace(isReplaced, added) {
    this.#past.push(this.ranges);
    this.#undone = [];
    this.ranges = inOrder([...this.ranges.filter((span) => !isReplaced(span)), ...added]);
    if (added.length) this.cursor = added.at(-1)[0];
  }
}
