// The lists of answers. Their text reaches the page only through textContent, never as markup.
"use strict";

const STEP = 20;
const $ = (id) => document.getElementById(id);
const answers = JSON.parse($("data").textContent);
const plain = (text) => text.normalize("NFKC").toLowerCase();
for (const entry of answers.all) entry.text = plain([entry.facts, entry.question, entry.answer, entry.simplified].join("\n"));

function add(parent, tag, className, textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

function fill(id, entries) {
  const list = $(id);
  list?.replaceChildren();
  for (const entry of list ? entries : []) {
    const card = add(list, "article", "");
    const top = add(card, "p", "note");
    add(top, "span", entry.reason === "kept" ? "reason kept" : "reason cut", entry.reason);
    top.append(entry.facts);
    add(card, "h4", "", entry.question).dir = "auto";
    add(card, "p", "answer", entry.answer).dir = "auto";
    const cues = add(card, "ul", "");
    for (const cue of entry.cues) add(cues, "li", cue.startsWith("-") ? "against" : "", cue);
  }
}

function show(limit = STEP) {
  const [words, reason] = [plain($("search").value).split(/\s+/), $("reason").value];
  const found = answers.all.filter((entry) => (!reason || entry.reason === reason) && words.every((word) => entry.text.includes(word)));
  fill("all", found.slice(0, limit));
  $("found").textContent = found.length ? `${Math.min(limit, found.length)} of ${found.length.toLocaleString("en")}` : "No answers";
  $("more").hidden = found.length <= limit;
  $("more").onclick = () => show(limit + STEP);
}

$("search").oninput = $("reason").oninput = () => show();
for (const link of document.querySelectorAll("[data-reason]")) {
  link.onclick = () => {
    $("reason").value = link.dataset.reason;
    show();
  };
}
fill("above", answers.above);
fill("below", answers.below);
show();
