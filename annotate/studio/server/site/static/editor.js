// What a labelling configuration cannot ask of the editor. Each of these runs whenever the page changes.

// The editor switches the label off after each span, and then ignores drags.
function keepLabelOn() {
  document.querySelector(".spanmill-label .lsf-label:not(.lsf-label_selected)")?.click();
}

// The editor's own counter counts the tasks seen so far.
function showTasksLeft() {
  const counter = document.querySelector(".lsf-current-task");
  if (counter && tasksLeft !== null) counter.dataset.left = `还剩 ${tasksLeft.toLocaleString("en")} left`;
}

// The screen's style shows why; this stops the button and the hotkey alike.
const guarded = new WeakSet();
function refuseContradictions() {
  const editor = window.dataManager?.lsf?.lsfInstance;
  if (!editor || guarded.has(editor)) return;
  guarded.add(editor);
  editor.on("beforeSaveAnnotation", () => {
    const reason = [...document.querySelectorAll(".spanmill-conflict")].find((notice) => notice.offsetParent);
    reason?.animate({ opacity: [1, 0.2, 1, 0.2, 1] }, 600);
    return !reason;
  });
}

// Once for each person in each browser, and again when the manager rewrites them.
function openGuidelinesOnce() {
  const project = window.dataManager?.store?.project;
  const button = document.querySelector(".lsf-menu-header__context-item_right button");
  if (!inEditor() || !project?.expert_instruction || !button || !document.querySelector(".spanmill-top")) return;
  const key = `spanmill:guidelines:${window.APP_SETTINGS.user.id}:${project.id}`;
  if (localStorage.getItem(key) === project.expert_instruction) return;
  localStorage.setItem(key, project.expert_instruction);
  if (!project.show_instruction) button.click();
}

// Label Studio's menus lead only to closed pages.
function linkToOwnWork() {
  const header = document.querySelector(".lsf-menu-header__context-item_left");
  if (!isMember || !header || header.querySelector(".spanmill-home")) return;
  header.append(make("a", { className: "spanmill-home", href: address("projects/"), textContent: "我的任务 My work" }));
}

// "Submit and exit" and the browser's Back button would draw Label Studio's tables without asking the server.
let leaving = false;
function leaveForOwnWork() {
  if (isMember && !inEditor() && !leaving) location.replace(address("projects/"));
  leaving = !inEditor();
}

const upkeep = [keepLabelOn, showTasksLeft, refuseContradictions, openGuidelinesOnce, linkToOwnWork, leaveForOwnWork];
new MutationObserver(() => upkeep.forEach((job) => job())).observe(document.body, {
  subtree: true,
  childList: true,
  attributeFilter: ["class"],
});
