// One task after another: showing it, keeping unsent edits, and submitting.
//
// Each step has a form, which fills #body, #side and #controls. A form has an `instruction`, and:
//   load(result), result()  its state, as the `result` of a Label Studio annotation
//   open()                  once it is loaded
//   conflict(), lacking()   why it cannot be submitted, or null
//   press(key)              true if it used the key

import { ChoosingForm } from "./choosing.js";
import { find } from "./elements.js";
import { MarkingForm } from "./marking.js";
import { RatingForm } from "./rating.js";
import { Refusal, address, ask, showBanner, tell } from "./server.js";

const IDLE_SECONDS = 120;
const RENEW_SECONDS = 45; // Well within the server's `visitors.HOLD`.
const AWAY_SECONDS = 600;

const { project, user } = document.body.dataset;
const screenPath = address(`projects/${project}/data?labeling=1`);

/** The open task: what the server sent, its `form`, the result that it opened with, and its active `seconds`. */
let open = null;
let isLeaving = false;

// Unsent edits stay in this browser until the server has taken the submit. Without storage, all else still works.
function stored(key, value) {
  try {
    const name = `spanmill:${user}:${key}`;
    if (value === undefined) return JSON.parse(localStorage.getItem(name));
    value === null ? localStorage.removeItem(name) : localStorage.setItem(name, JSON.stringify(value));
  } catch {
    return null;
  }
}
const draftKey = () => `draft:${open.id}:${open.data.uid}`;
const ownWork = () => open.annotations[0];
const isSubmitted = () => Boolean(ownWork()) && !ownWork().was_cancelled;
const isEdited = () => Boolean(open?.form) && !open.isFinal && JSON.stringify(open.form.result()) !== open.unedited;
const isBusy = () => find("screen").inert;
const isHeld = () => open?.is_shared && !ownWork();

// Time counts while the page is in view, and for at most IDLE_SECONDS after the last sign of life.
let activeAt = performance.now();
function countTime(counts = !document.hidden) {
  const now = performance.now();
  if (open && counts && !isBusy()) open.seconds += Math.min((now - activeAt) / 1000, IDLE_SECONDS);
  activeAt = now;
}

/** Nothing can be edited while the server is asked, so no edit can fall between two tasks. */
async function whileBusy(work) {
  find("screen").inert = true;
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status === 404) return leave(address(`work/list/?after=${project}`));
    showBanner(error.message, { href: address("work/"), className: "onward", textContent: "继续 Go on" });
  }
  find("screen").inert = !open;
  activeAt = performance.now();
  if (!open) return;
  find("reading").focus({ preventScroll: true });
  if (!open.isShown) begin();
}

function leave(url) {
  isLeaving = true;
  location.assign(url);
}

async function fetchTask(id) {
  open = null;
  history.replaceState(null, "", id ? `${screenPath}&task=${id}` : screenPath);
  open = await ask(id ? `api/spanmill/tasks/${id}/` : `api/projects/${project}/next/`);
}

function begin() {
  const task = Object.assign(open, { isShown: true });
  for (const id of ["side", "controls", "feedback"]) find(id).replaceChildren();
  for (const id of ["question", "description", "headings"]) find(id).textContent = task.data[id] ?? "";
  pinQuestion();
  find("reading").scrollTop = 0;
  showLeft(task.left);
  Object.assign(find("previous"), { href: `${screenPath}&task=${task.previous}`, hidden: !task.previous });
  Object.assign(find("back"), { href: screenPath, hidden: !ownWork() });
  find("skip").hidden = !task.may_skip || Boolean(ownWork());

  const Form = { context: ChoosingForm, ratings: RatingForm }[task.step] ?? MarkingForm;
  const [form, draft] = [new Form(task, () => task.form && changed()), stored(draftKey())];
  form.load(isSubmitted() ? ownWork().result : (task.predictions[0]?.result ?? []));
  task.unedited = JSON.stringify(form.result());
  task.seconds = draft?.seconds ?? ownWork()?.lead_time ?? 0;
  if (draft && !ownWork()?.feedback) form.load(draft.result);
  find("instruction").textContent = form.instruction;
  task.form = form;
  form.open();
  changed();
  if (ownWork()?.feedback) showFeedback();
  find("screen").dataset.task = task.id;

  find("guidelines-text").innerHTML = task.guidelines.html; // The manager's, from Markdown.
  if (task.guidelines.html && !stored(`guidelines:${task.guidelines.version}`)) find("guidelines").showModal();
  stored(`guidelines:${task.guidelines.version}`, true);
}

function showLeft(count) {
  find("left").textContent = `还剩 ${count.toLocaleString("en")} left`;
}

/** The question stays in view, unless it would take the text's room. */
function pinQuestion() {
  find("question").classList.toggle("pinned", find("question").offsetHeight < find("reading").offsetHeight / 3);
}

function changed() {
  stored(draftKey(), isEdited() ? { result: open.form.result(), seconds: open.seconds } : null);
  find("notice").replaceChildren(...(open.form.conflict() ?? []));
  const kept = !ownWork() ? "" : isSubmitted() ? "已提交 Submitted" : "已跳过 Skipped";
  find("state").textContent = isEdited() ? "未提交 Not submitted" : kept;
  const isOnlyChecked = !isEdited() && open.predictions.length && !["page", "ratings"].includes(open.step);
  find("submit-label").textContent = isSubmitted() ? "更新\nUpdate" : isOnlyChecked ? "都对\nAll right" : "提交\nSubmit";
}

function showFeedback() {
  open.isFinal = true;
  open.form.load(ownWork().result);
  open.form.score(ownWork().feedback);
  find("state").textContent = "已提交 Submitted";
  find("submit-label").textContent = "下一题\nNext";
  find("skip").hidden = true;
}

async function send(result, more = {}) {
  const body = { result, lead_time: open.seconds, parent_prediction: open.predictions[0]?.id, ...more };
  open.annotations = [await ask(`api/tasks/${open.id}/annotations/`, body)];
  stored(draftKey(), null);
  if (!ownWork().feedback) return fetchTask();
  showLeft(open.left - 1);
  showFeedback();
}

function submit() {
  if (open.isFinal) return whileBusy(fetchTask);
  const reason = open.form.conflict() ?? [open.form.lacking()];
  if (!reason[0]) return whileBusy(() => send(open.form.result()));
  find("notice").replaceChildren(...reason);
  find("notice").animate({ opacity: [1, 0.3, 1] }, 400);
}

/** True if there is no unsent edit, or they agree to lose it. */
async function mayDiscard() {
  if (!isEdited()) return true;
  const dialog = Object.assign(find("discard"), { returnValue: "" });
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  if (dialog.returnValue === "discard") stored(draftKey(), null);
  return dialog.returnValue === "discard";
}

async function follow(link) {
  if (await mayDiscard()) leave(link.href);
}

/** Such as "Ctrl+Z" or "N". Under an input method or another alphabet, a key goes by its place on the keyboard. */
function keyName({ key, code, ctrlKey, metaKey, altKey, shiftKey }) {
  const byPlace = /^[a-z]$/i.test(key) ? key.toUpperCase() : /^(?:Key|Digit)(\w)$/.exec(code)?.[1];
  const held = [(ctrlKey || metaKey) && "Ctrl+", altKey && "Alt+", shiftKey && (ctrlKey || !byPlace) && "Shift+"];
  return held.filter(Boolean).join("") + (byPlace ?? key);
}

document.addEventListener("keydown", (event) => {
  countTime();
  if (isBusy() || event.isComposing || document.querySelector("dialog[open]")) return;
  const [key, control] = [keyName(event), event.target.closest("a, button, input, textarea")];
  const own = {
    "Ctrl+Enter": () => event.repeat || submit(), // Held down, it would submit the next task unread.
    G: () => find("guidelines").showModal(),
    H: () => find("help").showModal(),
    P: () => find("previous").hidden || follow(find("previous")),
  }[key];
  if (control?.tagName === "TEXTAREA" && key !== "Ctrl+Enter") return;
  if (control && (key === "Enter" || key === " ")) return;
  if (own ? (own(), true) : open.form.press(key)) event.preventDefault();
  if (event.defaultPrevented && control?.matches("a, button") && key.startsWith("Arrow")) find("reading").focus();
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("#screen a, a.onward");
  if (link && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    link.matches(".onward") ? leave(link.href) : follow(link);
  }
  // After a button is clicked, Enter and the space bar act on the text again.
  if (event.detail && document.activeElement.matches("#screen button")) find("reading").focus({ preventScroll: true });
});

find("submit").onclick = (event) => event.detail > 1 || submit();
find("skip").onclick = async (event) => {
  if (event.detail < 2 && (await mayDiscard())) whileBusy(() => send([], { was_cancelled: true }));
};
for (const id of ["guidelines", "help"]) find(`open-${id}`).onclick = () => find(id).showModal();
for (const type of ["pointerdown", "pointermove", "wheel"]) addEventListener(type, () => countTime(), { passive: true });
document.addEventListener("visibilitychange", () => countTime(document.hidden));
addEventListener("resize", pinQuestion);
addEventListener("beforeunload", (event) => isLeaving || !isEdited() || event.preventDefault());
addEventListener("pageshow", (event) => event.persisted && location.reload());

// A shared task is kept while someone works on it, and goes back to the others soon after they leave.
const holdPath = () => `api/spanmill/tasks/${open.id}/hold/`;
setInterval(() => isHeld() && performance.now() - activeAt < AWAY_SECONDS * 1000 && tell("PUT", holdPath()), RENEW_SECONDS * 1000);
addEventListener("pagehide", () => isHeld() && !stored(draftKey()) && tell("DELETE", holdPath()));

find("not-loaded").remove();
whileBusy(() => fetchTask(Number(document.body.dataset.task)));
