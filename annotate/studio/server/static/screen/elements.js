// Making elements. Children are nodes or plain text, so nobody's text is ever read as HTML.

export const find = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export function button(label, onclick, { key, ...properties } = {}) {
  return make("button", { type: "button", onclick, ...properties }, label, key && make("kbd", { ariaHidden: true }, key));
}

/** Replace an element's children. If one of them had the focus, the one that takes its place gets it. */
export function refill(element, ...children) {
  const place = [...element.querySelectorAll("button")].indexOf(document.activeElement);
  element.replaceChildren(...children.filter(Boolean));
  if (place >= 0) (element.querySelectorAll("button")[place] ?? find("reading")).focus({ preventScroll: true });
}

/** The text of a paragraph that `tasks.highlighted` wrote, and its marked ranges. A parsed document runs nothing. */
export function readHighlighted(paragraph) {
  const textOf = (node) => (node.nodeName === "BR" ? "\n" : (node.nodeValue ?? [...node.childNodes].map(textOf).join("")));
  const ranges = [];
  let reached = 0;
  for (const node of paragraph.childNodes) {
    const start = reached;
    reached += [...textOf(node)].length;
    if (node.nodeName === "MARK") ranges.push([start, reached]);
  }
  return { text: textOf(paragraph), ranges };
}

export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/** One control's choices, in the form in which Label Studio stores them. */
export const choicesResult = (name, target, choices) =>
  choices.length ? [{ id: name, from_name: name, to_name: target, type: "choices", value: { choices } }] : [];

export const chosenIn = (result) => result.flatMap((entry) => entry.value?.choices ?? []);
