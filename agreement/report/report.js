// The list of disagreements. Text reaches the page only as text nodes, never as markup.
"use strict";

const PAGE = 20;
const MOST_LANES = 10;
// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00", "#444444"];
const CURES = {
  rescue: "trusted enough to rescue",
  annotator: "one more annotator may settle it",
  adjudicator: "needs an adjudicator",
};

const byId = (id) => document.getElementById(id);
const chunks = Array.from(document.querySelectorAll("script[data-packing]"), (element) => ({ element }));
let found = { items: [], page: 0, done: false, filter: "" };

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const folded = (text) => text.normalize("NFKC").toLowerCase();

async function unpack(element) {
  let json = element.textContent;
  if (element.dataset.packing === "deflate") {
    const binary = atob(json);
    const bytes = new Uint8Array(binary.length);
    for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
    json = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
  }
  element.remove();
  return JSON.parse(json).map((item) => ({ ...item, text: folded(`${item.id}\n${item.question}\n${item.context}`) }));
}

// Goes a chunk at a time, showing matches as they come, and gives way to any newer search.
async function search() {
  const [query, state, person] = ["search", "state", "person"].map((id) => byId(id).value.trim());
  const words = folded(query).split(/\s+/);
  const mine = (found = { items: [], page: 0, done: false, filter: [query, state, person].filter(Boolean).join(", ") });
  const fits = (item) =>
    (!state || item.state === state) &&
    (!person || item.people.some(({ name }) => name === person)) &&
    words.every((word) => item.text.includes(word));
  for (const chunk of chunks) {
    const items = await (chunk.items ??= unpack(chunk.element));
    if (found !== mine) return;
    const pageWasShort = mine.items.length < (mine.page + 1) * PAGE;
    mine.items.push(...items.filter(fits));
    mine.done = chunk === chunks.at(-1);
    if (pageWasShort) showPage();
    showCount();
  }
}

function showPage() {
  byId("list").replaceChildren(...found.items.slice(found.page * PAGE, (found.page + 1) * PAGE).map(card));
}

function showCount() {
  const total = found.items.length;
  const [first, last] = [found.page * PAGE + 1, Math.min((found.page + 1) * PAGE, total)];
  const count = total ? `${first}–${last} of ${total.toLocaleString("en")}` : "No items";
  byId("found").textContent = count + (found.filter && ` for ${found.filter}`) + (found.done ? "" : " so far…");
  byId("previous").disabled = found.page === 0;
  byId("next").disabled = last === total;
}

function turn(pages) {
  found.page += pages;
  showPage();
  showCount();
  byId("disagreements").scrollIntoView();
}

const languageOf = (text) => (/[\u3041-\u30fa]/.test(text) ? "ja" : /\p{sc=Han}/u.test(text) ? "zh" : "en");

function summaryOf({ spans, flagged }) {
  if (flagged) return "flagged the context";
  return spans.length ? `${spans.length} span${spans.length > 1 ? "s" : ""}` : "no answer";
}

function card(item) {
  const people = item.people.map((person, lane) => ({ ...person, lane, colour: COLOURS[lane % COLOURS.length] }));
  const merged = { name: "merged", spans: item.spans, confidences: item.confidences, colour: "#f0c400" };
  // A label, such as an adjudicator's, stands in place of the merged spans.
  const answers = item.label ? [{ ...merged, colour: "#a9b4c0" }, { ...item.label, colour: merged.colour }] : [merged];
  const context = make("p", { className: "context", dir: "auto", lang: languageOf(item.context) });
  context.style.setProperty("--lanes", Math.min(people.length, MOST_LANES));
  const draw = (shaded, underlined) => context.replaceChildren(highlighted(item.context, shaded, underlined));
  const drawAll = () => draw(answers.at(-1), people.slice(0, MOST_LANES));
  const buttons = [...people, ...answers].map((person) => {
    const button = make("button", { type: "button", ariaPressed: "false" }, make("b", {}, person.name), ` ${summaryOf(person)}`);
    button.style.setProperty("--colour", person.colour);
    button.onclick = () => {
      const alone = button.ariaPressed === "false";
      for (const other of buttons) other.ariaPressed = String(alone && other === button);
      if (alone) draw(person, [{ ...person, lane: 0 }]);
      else drawAll();
    };
    return button;
  });
  drawAll();
  const next = item.fate === "released" ? "released" : CURES[item.cure];
  const facts = [item.kappa !== null && `kappa ${item.kappa.toFixed(3)}`, `trust ${item.trust.toFixed(2)}`, next, item.id].filter(Boolean);
  return make(
    "article",
    {},
    make("p", { className: "note" }, make("span", { className: `verdict ${item.fate}` }, item.state), facts.join(" · ")),
    make("h3", { dir: "auto", lang: languageOf(item.question) }, item.question),
    context,
    make("div", { className: "people" }, ...buttons),
  );
}

// The text cut at every boundary, with one person's spans shaded and each of several underlined in a lane.
function highlighted(text, shaded, underlined) {
  const characters = Array.from(text); // Offsets count code points.
  const boundaries = [shaded, ...underlined].flatMap(({ spans }) => spans.flat());
  const cuts = [...new Set([0, ...boundaries, characters.length])].sort((a, b) => a - b);
  const pieces = document.createDocumentFragment();
  for (const [index, end] of cuts.slice(1).entries()) {
    const start = cuts[index];
    const spanOf = ({ spans }) => spans.findIndex((span) => span[0] <= start && end <= span[1]);
    // A layer stops short of its span's end, so that spans that touch show apart.
    const width = (person) => (person.spans[spanOf(person)][1] === end ? "calc(100% - 2px)" : "100%");
    const layer = (colour, top, person, height) => `linear-gradient(${colour} 0 0) 0 ${top} / ${width(person)} ${height} no-repeat`;
    const here = underlined.filter((person) => spanOf(person) >= 0);
    const layers = here.map((person) => layer(person.colour, `calc(100% - (var(--lanes) - ${person.lane + 1}) * 4px)`, person, "2.5px"));
    const names = here.map(({ name }) => name);
    if (spanOf(shaded) >= 0) {
      layers.push(layer(`${shaded.colour}40`, "0", shaded, "calc(100% - var(--lanes) * 4px)"));
      if (shaded.confidences) names.push(`merged with confidence ${shaded.confidences[spanOf(shaded)].toFixed(2)}`);
    }
    const piece = characters.slice(start, end).join("");
    pieces.append(layers.length ? make("mark", { title: names.join(", "), style: `background: ${layers.join()}` }, piece) : piece);
  }
  return pieces;
}

for (const id of ["search", "state", "person"]) byId(id).oninput = search;
window.onbeforeprint = () => document.querySelectorAll("details").forEach((part) => (part.open = true));
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
// After Back, the browser fills the filters in again once the page has loaded, and sends no input event.
window.onpageshow = () => setTimeout(search);
search();
