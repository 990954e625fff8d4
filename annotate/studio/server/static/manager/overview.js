// The live part of the manager's page: `campaign.status()`, drawn again every few seconds.

import { byId, call, columnPlot, count, draw, isChinese, locale, make, moment, note, number, progressPlot, root, scorePlot, t, table } from "./parts.js";

const REFRESH_MILLISECONDS = 4000;
const DAYS_SHOWN = 10;
const CENTS = { minimumFractionDigits: 2, maximumFractionDigits: 2 };

const STATES = {
  invited: t("已邀请", "invited"),
  newcomer: t("练习与测试中", "in practice or test"),
  active: t("工作中", "at work"),
  paused: t("已暂停", "paused"),
  failed: t("未通过测试", "failed the test"),
  stalled: t("已停滞", "stalled"),
  left: t("已移除", "removed"),
  reviewer: t("审核员", "reviewer"),
  excluded: t("已排除", "excluded"),
};

// The API words each problem in English, with the command that mends it.
const PROBLEMS_IN_CHINESE = {
  idle: ({ name }) => `${name} 很久没有提交，任务将转给别人。`,
  stalled: ({ name }) => `${name} 已停滞，不再分到任务。点“恢复”可以让其回来。`,
  not_signed_up: ({ name }) => `${name} 还没有注册。请再发一次链接。`,
  single_spans: ({ name }) => `别人标了多段的题，${name} 几乎总是只标一段。请与其确认。`,
  unstaffed: ({ count }) => `有 ${number(count)} 题缺少没见过它的标注员。请再邀请一人。`,
  paused_by_gold: ({ name }) => `${name} 的金标得分太低，已被暂停。点“恢复”可以让其回来。`,
  needs_gold: ({ count }) => `还缺 ${number(count)} 道金标题。请运行 build-dataset annotate gold。`,
  needs_model: ({ count }) => `有 ${number(count)} 题还没有模型的标注。请运行 build-dataset annotate model。`,
  over_budget: ({ count }) => `预算不够再发 ${number(count)} 题。要继续，请运行 build-dataset annotate push --budget 金额。`,
  no_auditor: () => "没有可以做抽查的人。请邀请一位审核员。",
};

const problemText = (problem) => (isChinese && PROBLEMS_IN_CHINESE[problem.kind]?.(problem)) || problem.text;
const isGone = (person) => ["left", "excluded"].includes(person.state);
const money = (amount, currency) => `${amount.toLocaleString(locale, CENTS)} ${currency}`.trim();
const tile = (title, figure, ...more) => make("section", {}, make("h2", {}, title), make("p", { class: "figure" }, figure), ...more);
const workLink = (project, text) => project && make("a", { href: `${root}projects/${project}/data?labeling=1`, "data-key": `open ${project}` }, text);

function progressTile({ annotations_done: done, annotations_left: left, to_push: unsent }) {
  const rest = t(`${number(left - unsent)} 已发出，${number(unsent)} 未发出`, `${number(left - unsent)} given out, ${number(unsent)} not sent yet`);
  return tile(t("已完成的标注", "Annotations done"), `${number(done)} / ${number(done + left)}`, progressPlot(done, left - unsent, done + left), note(rest));
}

function timeTile({ days_left: days, hours_left: hours }) {
  const effort = hours < 1 ? count(Math.ceil(60 * hours), "分钟", "minute") : count(hours, "小时", "hour");
  const work = hours === null ? t("还没有可用的速度", "No pace is known yet") : t(`按本周速度；工作量约 ${effort}`, `At this week's pace; ${effort} of work`);
  return tile(t("剩余时间", "Time left"), days === null ? "–" : count(Math.round(days * 10) / 10, "天", "day"), note(work));
}

function spendingTile({ spent, committed, budget, currency }) {
  const promised = t(`另有 ${money(committed, currency)} 已发出`, `${money(committed, currency)} more is given out`);
  const limit = budget === null ? t("；未设预算", "; no budget is set") : t(`；预算 ${money(budget, currency)}`, `; the budget is ${money(budget, currency)}`);
  return tile(t("已花费", "Spent"), money(spent, currency), budget !== null && progressPlot(spent, committed, budget), note(promised + limit));
}

function qualityTile(expected) {
  const title = t("预期质量（精确 F1）", "Expected quality (exact F1)");
  if (!expected) return tile(title, "–", note(t("需要金标题和已完成的题", "It needs gold items and finished items")));
  const { f1, interval, target } = expected;
  const range = interval && t(`95% 区间 ${number(interval[0])}–${number(interval[1])}`, `95% interval ${number(interval[0])}–${number(interval[1])}`);
  const goal = target && t(`目标 ${number(target)}`, `target ${number(target)}`);
  const plot = make("div", { class: f1 < target ? "bad" : "" }, scorePlot(f1, interval, target));
  return tile(title, number(f1, 1), plot, note([range, goal].filter(Boolean).join(t("；", "; "))));
}

function score(value, interval, items, isBad, target) {
  if (value === null || value === undefined) return "–";
  return make("div", { class: isBad ? "bad" : "" }, number(value), isBad && t(" 偏低", " low"), scorePlot(value, interval, target), note(count(items, "题", "item")));
}

function controls({ name, state, link }) {
  const control = (action, text) =>
    make("button", { type: "button", "data-action": action, "data-name": name, "data-key": `${action.replace("resume", "pause")} ${name}`, "aria-label": `${text} ${name}` }, text);
  const isStopped = ["paused", "failed", "stalled"].includes(state);
  return make("div", { class: "controls" },
    link && control("link", t("链接", "Link")),
    isStopped ? control("resume", t("恢复", "Resume")) : control("pause", t("暂停", "Pause")),
    state !== "invited" && control("reset_password", t("重设密码", "New password")),
    control("remove", t("移除", "Remove")),
  );
}

function drawPeople({ progress: { people }, quality, pass_mark: passMark }) {
  if (!people.length) return draw("people", note(t("还没有人。请在下面邀请。", "Nobody yet. Invite people below.")));
  const records = new Map(quality.map((record) => [record.annotator, record]));
  const most = Math.max(...people.map((one) => one.done + one.decisions + one.waiting));
  const row = (one) => {
    const [record, done] = [records.get(one.annotator) ?? {}, one.done + one.decisions];
    const waiting = note(t(`待做 ${number(one.waiting)}`, `${number(one.waiting)} waiting`));
    const skipped = one.skipped && note(t(`跳过 ${number(one.skipped)}`, `${number(one.skipped)} skipped`));
    return [
      [one.name, note(STATES[one.state] ?? one.state, one.role === "both" && t("，兼审核", ", also reviews"))],
      [number(done), progressPlot(done, one.waiting, most), waiting, skipped],
      one.median_seconds === null ? "–" : [t(`每题 ${number(one.median_seconds)} 秒`, `${number(one.median_seconds)} s an item`), note(t(`每天 ${number(one.per_day)} 题`, `${number(one.per_day)} a day`))],
      score(one.gold_score, one.gold_interval, one.gold_items, one.gold_interval?.[1] < passMark, passMark),
      score(record.f1, record.interval, record.items, record.stands_out),
      !isGone(one) && controls(one),
    ];
  };
  const header = [t("成员", "Person"), t("已完成", "Done"), t("速度", "Pace"), t("金标得分", "Gold score"), t("一致性（F1）", "Agreement (F1)"), t("操作", "Actions")];
  const legend = t("圆点是得分（0–100），浅色是其区间，竖线是及格线。", "A dot is a score from 0 to 100, the pale band its interval, and a line the pass mark.");
  draw("people", table(header, [...people].sort((one, other) => isGone(one) - isGone(other)).map(row)), note(legend));
}

// The days up to the last one with work, in UTC as the API counts them.
function drawDaily(daily) {
  const last = Object.keys(daily).sort().at(-1);
  if (!last) return draw("daily", note(t("还没有提交。", "Nothing has been submitted yet.")));
  const day = (index) => new Date(Date.parse(last) - (DAYS_SHOWN - 1 - index) * 86_400_000).toISOString().slice(0, 10);
  draw("daily", columnPlot(Array.from({ length: DAYS_SHOWN }, (_, index) => [day(index).slice(5), daily[day(index)] ?? 0])));
}

function drawRounds(rounds, currency) {
  if (!rounds.length) return draw("rounds", note(t("发出第一批后开始第一轮。", "The first batch begins the first round.")));
  const row = (round) => [
    [String(round.number), note(round.began_at?.slice(5, 10))],
    number(round.items),
    number(round.annotations),
    round.mean_kappa === null ? "–" : [round.mean_kappa.toFixed(2), scorePlot(100 * round.mean_kappa)],
    number(round.cost),
  ];
  draw("rounds", table([t("轮次", "Round"), t("题数", "Items"), t("标注", "Done"), "Kappa", currency || t("花费", "Cost")], rounds.map(row)));
}

function drawWaitingWork({ progress: { to_push: unsent, failing, links }, audit }) {
  draw("to-push", t(`还有 ${number(unsent)} 份标注未发出。`, `Annotations not sent yet: ${number(unsent)}.`));
  draw("failing", t(`有 ${number(failing)} 题未达标。`, `Items that fail the gate: ${number(failing)}. `), workLink(links.adjudication, t("开始仲裁", "Adjudicate now")));
  const audited = audit && t(`第 ${audit.number} 次抽查：已审 ${number(audit.reviewed)} / ${number(audit.size)}。`, `Audit ${audit.number}: ${number(audit.reviewed)} of ${number(audit.size)} reviewed. `);
  draw("audited", audited ?? t("还没有抽查。", "There has been no audit."), workLink(links.audit, t("开始审核", "Review now")));
  byId("audit-result").hidden = !audit;
}

// What a push or one of the server's own runs did, in sentences.
export function describe({ annotations, decisions, tasks, withdrawn, held_back: held, stalled, paused, passed, failed, problems = [] }) {
  const named = (people, chinese, english) => people?.length && `${t(chinese, english)}${people.join(", ")}${t("。", ".")}`;
  const sentences = [
    annotations && t(`收到 ${number(annotations)} 份标注。`, `Pulled ${count(annotations, "", "annotation")}.`),
    decisions && t(`收到 ${number(decisions)} 个决定。`, `Pulled ${count(decisions, "", "decision")}.`),
    tasks && t(`发出 ${number(tasks)} 个任务。`, `Sent ${count(tasks, "", "task")}.`),
    withdrawn && t(`收回 ${number(withdrawn)} 个任务。`, `Took back ${count(withdrawn, "", "task")}.`),
    held && t(`还有 ${number(held)} 题留到以后。`, `Held back ${count(held, "", "item")}.`),
    named(passed, "通过测试：", "Passed the test: "),
    named(failed, "未通过测试：", "Failed the test: "),
    named(paused, "已暂停：", "Paused: "),
    named(stalled, "已停滞：", "Stalled: "),
    ...problems.map(problemText),
  ];
  return sentences.filter(Boolean).join(t("", " "));
}

export let overview = null;

function drawOverview() {
  const { progress, spending, events, fault } = overview;
  const pulled = progress.pulled_at ? t(`数据截至 ${moment(progress.pulled_at)}`, `As of ${moment(progress.pulled_at)}`) : t("还没有发出任务", "Nothing has been sent yet");
  draw("as-of", `${overview.workspace} · ${pulled}`);
  draw("tiles", progressTile(progress), timeTile(progress), spendingTile(spending), qualityTile(overview.expected));
  const problems = progress.problems.map(problemText);
  if (fault) problems.unshift(t(`自动处理失败：${fault}`, `The server could not pull or hand on work: ${fault}`));
  draw("problems", problems.map((text) => make("li", {}, text)));
  byId("attention").hidden = !problems.length;
  drawPeople(overview);
  drawDaily(progress.daily);
  drawRounds(overview.rounds, spending.currency);
  drawWaitingWork(overview);
  const lines = events.map((event) => make("li", {}, make("span", { class: "note" }, `${moment(event.at)} `), describe(event)));
  draw("events", lines.length ? lines : make("li", { class: "note" }, t("暂无。", "Nothing yet.")));
}

export async function refresh() {
  try {
    overview = await call("overview");
    drawOverview();
    byId("offline").hidden = true;
  } catch (error) {
    draw("offline", error.message);
    byId("offline").hidden = false;
  }
}

async function keepRefreshing() {
  if (!document.hidden || !overview) await refresh();
  setTimeout(keepRefreshing, REFRESH_MILLISECONDS);
}
keepRefreshing();
