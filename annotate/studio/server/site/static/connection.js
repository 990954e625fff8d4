// The editor drops the open task when a request fails, and tells people to contact Label Studio's makers.
// Here a request waits until it gets through, and a banner says what to do. A repeated submit is harmless.

const RETRY_MILLISECONDS = 3000;
const SERVER_DOWN =
  "连不上服务器。请不要关闭页面，恢复后会自动保存并继续。如果一直不恢复，请告诉负责人。\n" +
  "The server does not answer. Keep this page open: your work is sent when it is back. If this lasts, tell your manager.";

const isMember = document.getElementById("spanmill").dataset.role === "member";
const inEditor = () => new URLSearchParams(location.search).has("labeling");
const address = (path) => `${window.APP_SETTINGS.hostname}/${path}`;
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

const banner = document.body.appendChild(make("div", { className: "spanmill-banner", role: "alert", hidden: true }));
let tasksLeft = null;

function tell(notice, link) {
  if (banner.hidden || banner.firstChild?.textContent !== notice) {
    banner.replaceChildren(notice, ...(link ? [make("a", link)] : []));
  }
  banner.hidden = false;
}

const send = window.fetch.bind(window);
const never = new Promise(() => {});

window.fetch = async (resource, options) => {
  if (!inEditor() || !String(resource).includes("/api/")) return send(resource, options);
  for (let waited = false; ; waited = true) {
    const response = await send(resource, options).catch((error) => {
      if (error.name === "AbortError") throw error;
    });
    const refusal = response?.ok ? null : await response?.clone().json().catch(() => null);
    if (!response || response.status > 500) {
      tell(SERVER_DOWN);
    } else if (refusal?.spanmill && response.status === 401) {
      tell(refusal.detail, { href: address("user/login/"), target: "_blank", textContent: "登录 Log in" });
    } else if (refusal?.spanmill && response.status !== 404) {
      // After a refused submit the editor believes that it was saved, so only a reload is safe. The draft is kept.
      tell(refusal.detail, { href: location.href, textContent: "刷新 Reload" });
      return never;
    } else {
      if (waited) banner.hidden = true;
      return countTasks(response);
    }
    await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
  }
};

function countTasks(response) {
  if (!response.headers.has("X-Tasks-Left")) return response;
  tasksLeft = Number(response.headers.get("X-Tasks-Left"));
  if (response.status !== 404 || !isMember) return response;
  // With tasks left and none to give, colleagues have the last ones open, and going on would come back here.
  location.href = address(tasksLeft ? "projects/" : "work/");
  return never;
}
