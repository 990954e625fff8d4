// The lists of answers, and the check. Their text reaches the page only through textContent, never as markup.
"use strict";

const STEP = 20;
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const plain = (text) => text.normalize("NFKC").toLowerCase();
const number = (value) => value.toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;
for (const entry of data.all) entry.text = plain([entry.facts, entry.question, entry.answer, entry.simplified].join("\n"));

function add(parent, tag, className, textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

function addTexts(card, entry) {
  add(card, "h4", "", entry.question).dir = "auto";
  if (entry.description) add(card, "p", "note description", entry.description).dir = "auto";
  add(card, "p", "answer", entry.answer).dir = "auto";
}

function fill(id, entries) {
  const list = $(id);
  list?.replaceChildren();
  for (const entry of list ? entries : []) {
    const card = add(list, "article", "");
    const top = add(card, "p", "note");
    add(top, "span", entry.reason === "kept" ? "reason kept" : "reason cut", entry.reason);
    top.append(entry.facts);
    if (entry.reason !== "kept") add(card, "p", "note why", `Why: ${data.why[entry.reason]}.`);
    addTexts(card, entry);
    const cues = add(card, "ul", "");
    for (const cue of entry.cues) add(cues, "li", cue.startsWith("-") ? "against" : "", cue);
  }
}

function show(limit = STEP) {
  const [words, reason] = [plain($("search").value).split(/\s+/), $("reason").value];
  const held = data.all.filter((entry) => !reason || entry.reason === reason);
  const found = held.filter((entry) => words.every((word) => entry.text.includes(word)));
  const total = reason ? data.counts[reason] : Object.values(data.counts).reduce((sum, count) => sum + count, 0);
  fill("all", found.slice(0, limit));
  $("found").textContent = found.length ? `${Math.min(limit, found.length)} of ${number(found.length)}` : "No answers";
  if (held.length < total) {
    $("found").append(` on this page, which holds a random ${number(held.length)} of ${number(total)}. `);
    add($("found"), "code", "", "build-dataset select --search TEXT");
    $("found").append(" searches them all.");
  }
  $("more").hidden = found.length <= limit;
  $("more").onclick = () => show(limit + STEP);
}

// The check. Its cards show no score, which would sway the reader.

const STORED = `spanmill check ${location.pathname}`;
const said = new Map();

function wilson(good, checked) {
  const [share, pull] = [good / checked, 1.96 ** 2 / checked];
  const reach = Math.sqrt(pull * (share * (1 - share) + pull / 4));
  return [-reach, reach].map((side) => (share + pull / 2 + side) / (1 + pull));
}

function tally() {
  const answered = data.check.filter((entry) => said.has(entry.id));
  const good = answered.filter((entry) => said.get(entry.id));
  $("share").textContent = answered.length
    ? `${good.length} of ${answered.length} are good: ${percent(good.length / answered.length)} ` +
      `(95% interval: ${wilson(good.length, answered.length).map(percent).join(" to ")}). ` +
      `${data.check.length - answered.length} left.`
    : `0 of ${data.check.length} answered.`;
  $("save").disabled = !answered.length;
  for (const button of $("to-check").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", String(said.get(button.name) === (button.value === "good")));
  }
  for (const cell of document.querySelectorAll("[data-min-score]")) {
    const count = (entries, stored) => +stored + entries.filter((entry) => entry.score >= +cell.dataset.minScore).length;
    const checked = count(answered, cell.dataset.checked);
    cell.textContent = checked ? `${count(good, cell.dataset.good)} of ${checked}` : "";
  }
}

function startCheck() {
  try {
    const earlier = JSON.parse(localStorage.getItem(STORED)) ?? {};
    for (const { id } of data.check) if (typeof earlier[id] === "boolean") said.set(id, earlier[id]);
  } catch {} // Some browsers give a local file no storage. The answers then last until the page is closed.
  for (const [place, entry] of data.check.entries()) {
    const card = add($("to-check"), "article", "");
    add(card, "p", "note", `${place + 1} of ${data.check.length}`);
    addTexts(card, entry);
    const choices = add(card, "p", "controls");
    for (const [value, label] of [["good", "Good"], ["bad", "Not good"]]) {
      const button = Object.assign(add(choices, "button", value, label), { type: "button", name: entry.id, value });
      button.onclick = () => {
        if (said.get(entry.id) === (value === "good")) said.delete(entry.id);
        else said.set(entry.id, value === "good");
        try {
          localStorage.setItem(STORED, JSON.stringify(Object.fromEntries(said)));
        } catch {}
        tally();
      };
    }
  }
  $("save").onclick = () => {
    const file = new Blob([JSON.stringify(Object.fromEntries(said), null, 1)], { type: "application/json" });
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "checked.json" }).click();
  };
  tally();
}

$("search").oninput = $("reason").oninput = () => show();
for (const link of document.querySelectorAll("[data-reason]")) {
  link.onclick = () => {
    [$("search").value, $("reason").value] = ["", link.dataset.reason];
    show();
  };
}
fill("above", data.above);
fill("below", data.below);
if (data.check.length) startCheck();
// After Back, the browser fills in the two controls only once the page has loaded.
addEventListener("pageshow", () => setTimeout(show));
show();
