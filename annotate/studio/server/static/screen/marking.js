// The form of every step in which spans are marked or corrected.

import { button, choicesResult, chosenIn, find, make, parse, readHighlighted, refill } from "./elements.js";
import { followGestures } from "./gestures.js";
import { Passage } from "./passage.js";
import { Spans, overlap, same } from "./spans.js";

// A key means the same in every step.
const CHOICES = {
  accept: { label: "接受\nAccept", key: "Y" },
  reject: { label: "拒绝\nReject", key: "R" },
  no_answer: { label: "无答案\nNo answer", key: "N", excludesSpans: true },
  bad_context: { label: "上下文有误\nBad context", key: "B", excludesSpans: true },
};

// What to do in each step, on a task that opens blank and on one that opens with spans.
const TO_MARK = {
  spans: "标出每一处答案。 Mark every answer.",
  practice: "标出每一处答案，提交后会看到正确答案。 Mark every answer. You then see the right one.",
  test: "标出每一处答案。测试不显示正确答案。 Mark every answer. The test does not show the right one.",
  page: "这道题被标为没有答案。对就接受，不对先标出答案。 This is said to have no answer. Accept that, or first mark one.",
  adjudication: "标出最终答案。 Mark the final answer.",
  gold: "标出每一处答案，作为标准答案。 Mark every answer. People will be scored against it.",
  audit: "抽查：仔细标出每一处答案，用来衡量数据集。 An audit: mark every answer with care. The dataset is measured by it.",
};
const TO_CORRECT = {
  spans: "这些标记来自模型。请通读全文，删错补漏。 A model marked these. Read the whole text, and correct them.",
  page: "标记是否正确、完整？先改正，再接受。 Are the spans right and complete? Correct them, then accept.",
  adjudication: "把绿色的标记改成最终答案。 Turn the green spans into the final answer.",
  gold: "把绿色的标记改成标准答案。 Correct the green spans. People will be scored against them.",
  audit: "抽查：标记是否完全正确？有错就改正。 An audit: are the spans wholly right? Correct whatever is not.",
};

const FEEDBACK_LEGEND = "绿色的是正确答案，下划线是你的。 The right spans are green, and yours are underlined.";
const NOTE_LABEL = "说明（可不填），练习时会显示 Note, optional. Newcomers see it in practice";

/** Hues a golden angle apart, so that no two annotators share one. */
const laneColour = (lane) => `hsl(${(205 + lane * 137.5) % 360} 85% ${lane % 2 ? 40 : 32}%)`;

const rangesIn = (result) =>
  result.filter((entry) => entry.type === "labels").map(({ value }) => [value.start, value.end]);

export class MarkingForm {
  #choice = null;
  #isScored = false;

  constructor(task, changed) {
    this.changed = changed;
    this.isReview = task.step === "page";
    this.choices = this.isReview ? ["accept", "reject", "no_answer"] : ["no_answer", "bad_context"];
    this.given = rangesIn(task.predictions[0]?.result ?? []);
    this.instruction = (this.given.length && TO_CORRECT[task.step]) || TO_MARK[task.step];
    this.lanes = readLanes(task.data.everyone ?? "");
    this.underlines = underlines(this.lanes);
    this.passage = new Passage(task.data.context, Math.max(0, ...this.underlines.map(({ depth }) => depth + 1)));
    this.spans = new Spans({ letters: this.passage.letters, words: task.words, phrases: task.phrases });
    this.note = task.step === "gold" && make("textarea", { id: "note", rows: 3, maxLength: 2000, oninput: changed });
    this.list = make("div", { className: "list" });
    find("body").replaceChildren(legend(this.lanes), this.passage.element);
    find("side").replaceChildren(this.list, this.note ? make("label", {}, NOTE_LABEL, this.note) : "");
    followGestures(this.passage, this.spans, (preview) => (preview ? this.#paint(preview) : this.#show()));
  }

  load(result) {
    this.spans.load(rangesIn(result));
    this.#choice = chosenIn(result).find((choice) => this.choices.includes(choice)) ?? null;
    if (this.note) this.note.value = result.find((entry) => entry.from_name === "note")?.value.text[0] ?? "";
  }

  /** Once it is on the page. */
  open() {
    this.#show();
    if (this.spans.ranges.length) this.passage.reveal(this.spans.ranges[0]);
  }

  result() {
    const on = { to_name: "context" };
    const regions = this.spans.ranges.map(([start, end]) => {
      const value = { start, end, text: this.passage.slice([start, end]), labels: ["Answer"] };
      return { id: `s${start}-${end}`, from_name: "answer", ...on, type: "labels", value };
    });
    const text = this.note && this.note.value.trim();
    const note = text ? [{ id: "note", from_name: "note", ...on, type: "textarea", value: { text: [text] } }] : [];
    const choice = choicesResult(this.isReview ? "verdict" : "flag", "context", this.#choice ? [this.#choice] : []);
    return [...regions, ...choice, ...note];
  }

  /** Choices that cannot go together. This shows at once. */
  conflict() {
    if (!CHOICES[this.#choice]?.excludesSpans || !this.spans.ranges.length) return null;
    const [chinese, english] = CHOICES[this.#choice].label.split("\n");
    return [
      `“${chinese}”不能和已标记的答案同时提交。\n“${english}” cannot go with marked spans.`,
      button("删除所有标记 Delete all spans", () => this.#edit(() => this.spans.remove(...this.spans.ranges))),
    ];
  }

  /** What is still lacking. This shows when they try to submit. */
  lacking() {
    const hasSpans = this.spans.ranges.length > 0;
    if (this.isReview && !this.#choice) return "请先选择接受、拒绝或无答案。\nChoose Accept, Reject or No answer first.";
    if (this.#choice === "accept" && !hasSpans && this.given.length) {
      return "没有标记，不能接受。请标出答案，或另选一项。\nThere is no span to accept. Mark one, or choose otherwise.";
    }
    if (hasSpans || this.#choice) return null;
    return "还没有标记。请标出答案，或选“无答案”。\nNothing is marked. Mark an answer, or choose “No answer”.";
  }

  /** True if the key is one of this form's. */
  press(key) {
    if (this.#isScored) return false;
    const { spans, passage } = this;
    const choice = this.choices.find((name) => CHOICES[name].key === key);
    const move = (act) => () => (spans.cursor === null ? spans.select(this.#firstInView()) : act());
    const byLine = (way) => move(() => spans.select(passage.beside(this.#letterAt(way), way)[0]));
    const remove = spans.selected && (() => spans.remove(spans.selected));
    const atCursor = (units) => spans.cursor !== null && (() => spans.markAt(spans.cursor, units));
    const act = {
      ArrowLeft: move(() => spans.step(-1, spans.units)),
      ArrowRight: move(() => spans.step(1, spans.units)),
      ArrowUp: byLine(-1),
      ArrowDown: byLine(1),
      K: move(() => spans.step(-1, spans.phrases)),
      J: move(() => spans.step(1, spans.phrases)),
      Enter: atCursor(spans.phrases),
      " ": atCursor(spans.units),
      A: () => spans.nudge(0, -1),
      S: () => spans.nudge(0, 1),
      D: () => spans.nudge(1, -1),
      F: () => spans.nudge(1, 1),
      "Shift+ArrowLeft": () => spans.nudge(1, -1),
      "Shift+ArrowRight": () => spans.nudge(1, 1),
      C: () => spans.split(),
      X: () => (spans.isExact = !spans.isExact),
      Backspace: remove,
      Delete: remove,
      Escape: () => spans.select(null),
      "Ctrl+Z": () => spans.undo(),
      "Ctrl+Y": () => spans.redo(),
    }[key];
    if (!choice && !act) return false;
    choice ? this.#choose(choice) : this.#edit(act);
    if (act && spans.current) passage.reveal(key === "F" || key.startsWith("Shift") ? this.#letterAt(1) : spans.current);
    return true;
  }

  /** After a practice item: the right spans in green, with the person's own as an underline. */
  score({ spans: right, note }) {
    this.#isScored = true;
    const own = this.spans.ranges;
    const verdict = (span) =>
      own.some((one) => same(one, span))
        ? ["right", "✓ 正确 Right"]
        : ["wrong", own.some((one) => overlap(one, span)) ? "≈ 边界不同 Other edges" : "✗ 漏标 Missed"];
    const extra = own.filter((span) => !right.some((one) => overlap(one, span)));
    const passage = new Passage(this.passage.slice([0]), 1);
    const entry = (span, [kind, said]) =>
      make("li", { className: kind }, button(passage.slice(span), () => passage.reveal(span)), make("small", {}, said));
    const isRight =
      this.#choice !== "bad_context" && own.length === right.length && right.every((span, at) => same(span, own[at]));
    find("body").replaceChildren(make("p", { className: "legend" }, FEEDBACK_LEGEND), passage.element);
    passage.element.classList.add("fixed");
    passage.draw([
      ...right.map((range, at) => ({ range, kind: "span", number: at + 1 })),
      ...underlines([{ ranges: own }]),
    ]);
    refill(
      this.list,
      make("h2", {}, right.length ? `正确答案 The right spans: ${right.length}` : "正确答案：无答案 The right answer: No answer"),
      make("ol", {}, ...right.map((span) => entry(span, verdict(span)))),
      make("ul", {}, ...extra.map((span) => entry(span, ["wrong", "✗ 多标 Not an answer"]))),
    );
    find("controls").replaceChildren();
    find("feedback").className = isRight ? "right" : "wrong";
    find("feedback").replaceChildren(
      make("b", {}, isRight ? "全对。 All right." : "和正确答案不一样。 This is not the right answer."),
      note ? make("p", {}, note) : "",
    );
    if (right.length) passage.reveal(right[0]);
  }

  /** The first (-1) or last (1) letter of the selected span, or else the one at the cursor. */
  #letterAt(way) {
    const { selected, cursor, letters } = this.spans;
    const offset = selected ? (way > 0 ? selected[1] - 1 : selected[0]) : cursor;
    return letters.find((letter) => letter[1] > offset) ?? letters.at(-1);
  }

  #firstInView() {
    const y = Math.max(find("question").getBoundingClientRect().bottom, find("reading").getBoundingClientRect().top);
    return this.passage.nearest({ x: 0, y: y + 24 }).letter[0];
  }

  #choose(choice) {
    this.#edit(() => (this.#choice = this.#choice === choice ? null : choice));
  }

  #edit(act) {
    act();
    this.#show();
  }

  #paint(preview) {
    const { ranges, selected, current } = this.spans;
    const kindOf = (range) => (preview && overlap(range, preview) ? "span replaced" : range === selected ? "span selected" : "span");
    this.passage.draw([
      ...this.underlines,
      ...ranges.map((range, at) => ({ range, kind: kindOf(range), number: at + 1, handles: !preview && range === selected })),
      ...(preview ? [{ range: preview, kind: "span preview" }] : current && !selected ? [{ range: current, kind: "cursor" }] : []),
    ]);
  }

  #show() {
    const { spans } = this;
    const tool = (label, key, options) => button(label, () => this.press(key), { key, ...options });
    this.#paint();
    refill(this.list, ...this.#ownSpans(), ...this.#othersSpans());
    this.list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    refill(
      find("controls"),
      make("div", {}, ...this.choices.map((name) => tool(CHOICES[name].label, CHOICES[name].key, { ariaPressed: name === this.#choice }))),
      make(
        "div",
        { className: "tools" },
        tool("按字\nBy letter", "X", { ariaPressed: spans.isExact }),
        tool("拆分\nSplit", "C", { disabled: !spans.pieces.length }),
        tool("撤销\nUndo", "Ctrl+Z", { disabled: !spans.canUndo }),
      ),
    );
    this.changed();
  }

  #ownSpans() {
    const { spans, passage } = this;
    const entries = spans.ranges.map((span) => {
      const select = () => (this.#edit(() => spans.select(span[0])), passage.reveal(span));
      const remove = () => this.#edit(() => spans.remove(span));
      return make(
        "li",
        { ariaCurrent: span === spans.selected },
        button(passage.slice(span), select, { className: "words" }),
        button("×", remove, { className: "delete", ariaLabel: `删除 Delete ${passage.slice(span)}` }),
      );
    });
    return [make("h2", { id: "count" }, `已标 Spans: ${entries.length}`), make("ol", { id: "spans" }, ...entries)];
  }

  /** Each different span that someone marked, and who did. One click takes it into the answer. */
  #othersSpans() {
    if (!this.lanes.length) return [];
    const all = this.lanes.flatMap(({ ranges }) => ranges).sort((one, other) => one[0] - other[0] || one[1] - other[1]);
    const entries = all
      .filter((span, at) => !same(span, all[at - 1]))
      .map((span) => {
        const take = () => (this.#edit(() => this.spans.mark(span)), this.passage.reveal(span));
        const who = this.lanes.map(({ ranges }, lane) => ranges.some((one) => same(one, span)) && dot(lane));
        const ariaPressed = this.spans.ranges.some((one) => same(one, span));
        return make("li", {}, button(this.passage.slice(span), take, { className: "words", ariaPressed }), make("small", {}, ...who));
      });
    return [make("h2", {}, "点击采用 Click to take"), make("ul", { id: "others" }, ...entries)];
  }
}

/** Each annotator's `name` and `ranges`, from the picture of them that Label Studio's own editor shows. */
function readLanes(html) {
  const picture = parse(html);
  return [...picture.querySelectorAll(".spanmill-legend b")].map((name) => {
    const layer = [...picture.querySelectorAll(".spanmill-lane")].find((one) => one.getAttribute("style") === name.getAttribute("style"));
    return { name: name.textContent, ranges: layer ? readHighlighted(layer.firstChild).ranges : [] };
  });
}

/** Each lies as close under its words as the others leave room for. */
function underlines(lanes) {
  const placed = [];
  for (const [lane, { ranges }] of lanes.entries()) {
    for (const range of ranges) {
      const taken = placed.filter((other) => overlap(other.range, range)).map((other) => other.depth);
      const depth = [...lanes.keys()].find((free) => !taken.includes(free));
      placed.push({ range, kind: "underline", depth: depth ?? lanes.length, colour: laneColour(lane) });
    }
  }
  return placed;
}

function dot(lane) {
  const element = make("i", { className: "dot" }, lane + 1);
  element.style.background = laneColour(lane);
  return element;
}

const legend = (lanes) => make("p", { className: "legend" }, ...lanes.map(({ name }, lane) => make("span", {}, dot(lane), name)));
