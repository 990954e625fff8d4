// The form for rating one system's answer: three scores for each span, and one for the whole.

import { choicesResult, chosenIn, find, make, parse, readHighlighted } from "./elements.js";
import { Passage } from "./passage.js";

const SPAN_ASPECTS = {
  completeness: "完整性 Completeness",
  correctness: "正确性 Correctness",
  distinctness: "区分度 Distinctness",
};

/** Five radio buttons that look like stars. */
class Score {
  static #made = 0;

  constructor(label, changed) {
    const name = `score-${Score.#made++}`;
    this.inputs = [1, 2, 3, 4, 5].map((value) => make("input", { type: "radio", name, value, ariaLabel: value, onchange: changed }));
    const stars = make("span", { className: "stars", role: "radiogroup", ariaLabel: label }, ...this.inputs);
    this.element = make("div", { className: "score" }, make("span", {}, label), stars);
  }

  get value() {
    return this.inputs.findIndex((input) => input.checked) + 1;
  }

  set value(value) {
    this.inputs.forEach((input, at) => (input.checked = at + 1 === Number(value)));
  }

  focus() {
    this.inputs[Math.max(this.value - 1, 0)].focus();
  }
}

export class RatingForm {
  instruction = "给每一段和整个答案评分：1 很差，5 很好。 Rate each span, then the whole answer, from 1 (poor) to 5 (excellent).";

  constructor(task, changed) {
    const { text, ranges } = readHighlighted(parse(task.data.page).querySelector("p"));
    const show = () => (this.#show(), changed());
    this.passage = new Passage(text);
    this.passage.element.classList.add("fixed");
    this.spans = (task.predictions[0]?.result ?? []).map((region, at) => {
      const scores = Object.entries(SPAN_ASPECTS).map(([aspect, label]) => Object.assign(new Score(label, show), { aspect }));
      const title = make("legend", {}, `${at + 1}. ${region.value.text}`);
      const span = { region, scores, range: this.#claim(ranges, region.value.text) };
      span.element = make("fieldset", {}, title, ...scores.map((score) => score.element));
      span.element.addEventListener("focusin", () => (this.#show(), span.range && this.passage.reveal(span.range)));
      return span;
    });
    this.overall = new Score("整体质量 Overall", show);
    this.scores = [...this.spans.flatMap((span) => span.scores), this.overall];
    this.count = make("h2", { id: "count" });
    const whole = make("legend", {}, this.spans.length ? "整个答案 The whole answer" : "系统没有作答 The system gave no answer");
    this.whole = make("fieldset", {}, whole, this.overall.element);
    find("body").replaceChildren(this.passage.element);
    find("side").replaceChildren(make("div", { className: "ratings" }, this.count, ...this.spans.map((span) => span.element), this.whole));
  }

  /** Take the first free mark that has this text, so that a repeated span gets its own place. A mark that overlaps
   * the one before it is only the end of its span. */
  #claim(ranges, text) {
    const words = (range) => this.passage.slice(range).trim().replace(/\s+/g, " ");
    const found = ranges.find((range) => words(range) === text) ?? ranges.find((range, at) => text.endsWith(words(range)) && !at);
    return found && ranges.splice(ranges.indexOf(found), 1)[0];
  }

  load(result) {
    for (const { region, scores } of this.spans) {
      for (const score of scores) {
        score.value = result.find((entry) => entry.id === region.id && entry.from_name === score.aspect)?.value.rating;
      }
    }
    this.overall.value = chosenIn(result)[0];
  }

  open() {
    (this.#unrated ?? this.scores[0]).focus();
    this.#show();
  }

  get #unrated() {
    return this.scores.find((score) => !score.value);
  }

  result() {
    const rated = this.spans.flatMap(({ region, scores }) => [
      region,
      ...scores
        .filter((score) => score.value)
        .map((score) => ({ ...region, from_name: score.aspect, type: "rating", value: { ...region.value, rating: score.value } })),
    ]);
    return [...rated, ...choicesResult("overall", "answer", this.overall.value ? [String(this.overall.value)] : [])];
  }

  conflict() {
    return null;
  }

  lacking() {
    this.#unrated?.focus();
    return this.#unrated ? "还有没打的分。\nA score is still missing." : null;
  }

  /** A digit gives the score that has the focus, and moves on to the next. */
  press(key) {
    if (!/^[1-5]$/.test(key)) return false;
    const score = this.scores.find((one) => one.element.contains(document.activeElement)) ?? this.#unrated;
    score?.inputs[key - 1].click();
    if (score) (this.scores[this.scores.indexOf(score) + 1] ?? score).focus();
    return true;
  }

  #show() {
    const isRated = (span) => span.scores.every((score) => score.value);
    for (const span of this.spans) span.element.classList.toggle("rated", isRated(span));
    this.whole.classList.toggle("rated", this.overall.value > 0);
    this.count.textContent = `已评 Rated: ${this.spans.filter(isRated).length} / ${this.spans.length}`;
    const boxes = this.spans.map((span, at) => {
      const selected = span.element.contains(document.activeElement) ? "selected" : "";
      return { range: span.range, kind: `span ${isRated(span) ? "" : "unrated"} ${selected}`, number: at + 1 };
    });
    this.passage.draw(boxes.filter((box) => box.range));
  }
}
