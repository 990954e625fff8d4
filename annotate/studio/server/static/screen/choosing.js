// The form for choosing which of a question's answers go on to the annotators.

import { choicesResult, chosenIn, find, make } from "./elements.js";

const NONE_OF_THEM = "none";

export class ChoosingForm {
  instruction = "勾选最能回答问题的上下文，可多选。 Tick the contexts that answer the question best.";

  constructor(task, changed) {
    this.boxes = task.data.candidates.map(({ alias }) => make("input", { type: "checkbox", value: alias, onchange: changed }));
    const labels = task.data.candidates.map(({ value }, at) =>
      make("label", { className: "candidate" }, this.boxes[at], at < 9 && make("kbd", {}, at + 1), make("span", {}, value)),
    );
    find("body").replaceChildren(...labels);
  }

  get #ticked() {
    return this.boxes.filter((box) => box.checked).map((box) => box.value);
  }

  load(result) {
    for (const box of this.boxes) box.checked = chosenIn(result).includes(box.value);
  }

  open() {}

  result() {
    return choicesResult("best", "question", this.#ticked);
  }

  conflict() {
    if (this.#ticked.length < 2 || !this.#ticked.includes(NONE_OF_THEM)) return null;
    return ["“都不合适”不能和其他选项同时提交。请取消其中一个。\n“None of these” cannot go with a context. Untick one or the other."];
  }

  lacking() {
    return this.#ticked.length ? null : "请至少勾选一项。\nTick at least one.";
  }

  press(key) {
    const box = /^[1-9]$/.test(key) && this.boxes[key - 1];
    if (!box) return false;
    box.click();
    box.focus();
    return true;
  }
}
