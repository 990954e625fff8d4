// What the manager's page is made of: two languages, elements, plots, and calls to the server.
// Text goes into the page only as text nodes, so whatever people wrote stays text.

export const { root, csrf } = document.documentElement.dataset;
export const byId = (id) => document.getElementById(id);

export const isChinese = (localStorage.getItem("spanmill:language") ?? navigator.language).startsWith("zh");
export const locale = isChinese ? "zh-Hans" : "en";
export const t = (chinese, english) => (isChinese ? chinese : english);
document.documentElement.lang = locale;
for (const text of isChinese ? document.querySelectorAll("[data-zh]") : []) text.textContent = text.dataset.zh;
byId("language").onclick = () => {
  localStorage.setItem("spanmill:language", t("en", "zh"));
  location.reload();
};

export const number = (value, digits = 0) => value?.toLocaleString(locale, { maximumFractionDigits: digits }) ?? "–";
export const count = (value, chinese, english) => `${number(value, 1)} ${t(chinese, value === 1 ? english : `${english}s`)}`;
export const moment = (time) => new Date(time).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" });
const SVG_TAGS = new Set(["svg", "rect", "circle", "line", "text", "title"]);

export function make(tag, attributes, ...children) {
  const made = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const note = (...text) => make("p", { class: "note" }, ...text);

export function table(header, rows) {
  const row = (cells) => make("tr", {}, cells.map((cell, column) => make("td", { "data-label": header[column] }, cell)));
  const head = make("thead", {}, make("tr", {}, header.map((name) => make("th", { scope: "col" }, name))));
  return make("table", {}, head, make("tbody", {}, rows.map(row)));
}

// A refresh changes only what differs, and leaves the keyboard's focus on the same control.
export function draw(id, ...children) {
  const [box, fresh, key] = [byId(id), make("div", {}, ...children), document.activeElement.dataset.key];
  if (box.innerHTML === fresh.innerHTML) return;
  box.replaceChildren(...fresh.childNodes);
  [...box.querySelectorAll("[data-key]")].find((control) => control.dataset.key === key)?.focus({ preventScroll: true });
}

// Plots. The figures of the two small ones stand beside them as text, so screen readers skip those.

const share = (part, whole) => `${Math.max(0, Math.min(100, (100 * part) / (whole || 1))).toFixed(1)}%`;
const bar = (kind, x, width) => make("rect", { class: kind, x, width, y: 3, height: 8, rx: 4 });
const strip = (...marks) => make("svg", { height: 14, "aria-hidden": true }, bar("track", 0, "100%"), ...marks);

// What is done, and after it what is under way, as shares of the whole.
export const progressPlot = (done, underWay, whole) =>
  strip(bar("out", 0, share(done + underWay, whole)), bar("done", 0, share(done, whole)));

// A score from 0 to 100, its interval, and a line at the target.
export const scorePlot = (score, interval, target) =>
  strip(
    interval && bar("range", share(interval[0], 100), share(interval[1] - interval[0], 100)),
    target && make("line", { class: "target", x1: share(target, 100), x2: share(target, 100), y2: 14 }),
    make("circle", { class: "dot", cx: share(score, 100), cy: 7, r: 5 }),
  );

export function columnPlot(columns) {
  const most = Math.max(1, ...columns.map(([, value]) => value));
  const across = (index) => share(index, columns.length);
  const marks = columns.map(([label, value], index) => {
    const [height, middle] = [Math.max(1, (110 * value) / most), { x: across(index + 0.5), "text-anchor": "middle" }];
    const shape = { class: value ? "done" : "track", x: across(index + 0.15), width: across(0.7), y: 128 - height, height };
    return [
      make("rect", shape, make("title", {}, `${label}: ${number(value)}`)),
      value && make("text", { ...middle, y: 123 - height }, value.toLocaleString(locale, { notation: "compact" })),
      (columns.length - 1 - index) % 3 === 0 && make("text", { ...middle, y: 146 }, label),
    ];
  });
  const spoken = columns.map(([label, value]) => `${label}: ${value}`).join(", ");
  return make("svg", { height: 150, role: "img", "aria-label": spoken }, ...marks);
}

// Calls the Python API. It fails with a sentence for the manager.
export async function call(action, parameters = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json", "X-CSRFToken": csrf }, body: JSON.stringify(parameters) };
  const response = await fetch(`${root}manage/${action}/`, request).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (answer && response.ok) return answer.result;
  if (answer?.error) throw new Error(t(`没有完成：${answer.error}`, answer.error));
  if (response?.status === 401 || response?.status === 403) {
    throw new Error(t("登录已过期。请刷新页面，重新登录。", "You are logged out. Reload the page to log in again."));
  }
  throw new Error(t("连不上服务器。已开始的操作可能仍在进行。", "The server does not answer. An action that has begun may still be running."));
}
