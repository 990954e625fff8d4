// The manager's controls. Each makes one call, says what came of it beside the control, and refreshes the page.

import { describe, overview, refresh } from "./overview.js";
import { byId, call, make, number, scorePlot, t } from "./parts.js";

// The button keeps the focus while it waits, which a disabled one would lose.
async function run(button, output, action) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = true;
  output.className = "";
  output.replaceChildren(t("正在处理…", "Working…"));
  try {
    output.replaceChildren(...[await action()].flat());
  } catch (error) {
    output.className = "bad";
    output.replaceChildren(error.message);
  }
  await refresh();
  button.ariaDisabled = null;
}

function onSubmit(id, action) {
  const form = byId(id);
  form.onsubmit = (event) => {
    event.preventDefault();
    run(form.querySelector("button"), form.querySelector("output"), () => action(form.elements));
  };
}

// A field that selects its link, since a page on plain HTTP may not write to the clipboard.
function linkField({ name, link }) {
  const field = make("input", { readonly: "", value: link });
  field.onfocus = field.onclick = () => field.select();
  return make("label", {}, name, field);
}

const toSend = (invitations) => [t("不会发邮件。请把链接私下发给本人。", "No mail is sent. Send each person their link privately."), ...invitations.map(linkField)];
const orNothing = (text) => text || t("没有可以发出的任务。", "There was nothing to send.");

onSubmit("invite", async ({ addresses, role }) => {
  const invitations = await call("invite", { addresses: addresses.value.split(/[\s,;，；、]+/).filter(Boolean), role: role.value });
  addresses.value = "";
  return toSend(invitations);
});
onSubmit("push", async ({ limit }) => orNothing(describe(await call("push", { limit: limit.valueAsNumber }))));
onSubmit("adjudicate", async ({ limit }) => orNothing(describe(await call("adjudicate", { limit: limit.valueAsNumber }))));
onSubmit("audit", async ({ size }) => orNothing(describe(await call("audit", { size: size.valueAsNumber }))));

byId("audit-result").onclick = ({ target }) =>
  run(target, target.form.querySelector("output"), async () => {
    const { state, overall } = await call("audit_result");
    const f1 = overall?.exact_f1;
    const caveat = {
      unfinished: t("抽查还没有做完。", "The audit is not finished."),
      outdated: t("抽查之后数据有变，请重新抽查。", "The examples have changed since. Start another audit."),
    }[state];
    const range = f1 && `${number(f1.low)}–${number(f1.high)}`;
    const figure = f1 && t(`精确 F1 ${number(f1.value, 1)}（95% 区间 ${range}）。`, `Exact F1 ${number(f1.value, 1)} (95% interval ${range}). `);
    return [figure, caveat, f1 && scorePlot(f1.value, [f1.low, f1.high])].filter(Boolean);
  });

// People. What cannot be undone asks first, and a link or a failure is shown in a dialogue.

const QUESTIONS = {
  remove: (name) => t(`移除 ${name}？其链接和访问权限立即失效，已完成的工作仍然有效。`, `Remove ${name}? Their link and access end at once. Their finished work still counts.`),
  reset_password: (name) => t(`为 ${name} 生成重设密码的链接？旧链接将失效。`, `Make a link with which ${name} sets a new password? Their old link ends.`),
};

function tellAbout(name, ...content) {
  byId("person-title").textContent = name;
  byId("person").querySelector("output").replaceChildren(...content);
  byId("person").showModal();
}

byId("people").onclick = async ({ target: button }) => {
  const { action, name } = button.dataset;
  if (action === "link") return tellAbout(name, ...toSend(overview.progress.people.filter((one) => one.name === name)));
  if (!action || button.ariaDisabled || (QUESTIONS[action] && !confirm(QUESTIONS[action](name)))) return;
  button.ariaDisabled = true;
  const told = await call(action, { person: name }).then(
    (invitation) => invitation && toSend([invitation]),
    (error) => [make("span", { class: "bad" }, error.message)],
  );
  button.ariaDisabled = null;
  await refresh();
  if (told) tellAbout(name, ...told);
};

// Guidelines. An edit is never dropped without a question, nor saved over one that was made elsewhere meanwhile.

const guidelines = byId("guidelines").elements;
let opened = { step: "spans", text: "" };
const isEdited = () => guidelines.text.value !== opened.text;

async function openGuidelines() {
  const [step, output] = [guidelines.step.value, byId("guidelines").querySelector("output")];
  guidelines.text.disabled = true;
  try {
    const text = await call("guidelines", { step });
    if (step !== guidelines.step.value) return;
    guidelines.text.value = text;
    opened = { step, text: guidelines.text.value };
    output.replaceChildren();
  } catch (error) {
    guidelines.step.value = opened.step;
    output.replaceChildren(error.message);
  }
  guidelines.text.disabled = false;
}

guidelines.step.onchange = () => {
  if (!isEdited() || confirm(t("放弃未保存的修改？", "Drop your unsaved changes?"))) openGuidelines();
  else guidelines.step.value = opened.step;
};
onSubmit("guidelines", async ({ text: { value: text } }) => {
  await call("set_guidelines", { step: opened.step, text, replaces: opened.text });
  opened.text = text;
  return t("已保存。每个人都会再看到一次指南。", "Saved. Everyone is shown the guidelines once more.");
});
addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
openGuidelines();
