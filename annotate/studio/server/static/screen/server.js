// Talking to the server. A request waits until it gets through, and a banner says what to do meanwhile.
// Sending a submit twice is harmless, since the second only changes the first.

import { find, make } from "./elements.js";

const RETRY_MILLISECONDS = 2000;
const PATIENCE_MILLISECONDS = 120_000;
const SERVER_DOWN =
  "连不上服务器。请不要关闭页面，恢复后会自动保存并继续。如果一直不恢复，请告诉负责人。\n" +
  "The server does not answer. Keep this page open: your work is sent when it is back. If this lasts, tell your manager.";

export const address = (path) => document.body.dataset.root + path;

export class Refusal extends Error {
  constructor(status, notice) {
    super(notice);
    this.status = status;
  }
}

export function showBanner(notice, link) {
  const banner = find("banner");
  if (banner.firstChild?.textContent === notice) return;
  banner.replaceChildren(make("span", {}, notice), link ? make("a", link) : "");
}

/** The server's JSON. Throws a `Refusal` for what it will not do. */
export async function ask(path, body) {
  const sent = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  for (;;) {
    const options = { ...sent, cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) };
    const response = await fetch(address(path), options).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (answer?.spanmill && response.status === 401) {
      showBanner(answer.detail, { href: address("user/login/"), target: "_blank", textContent: "登录 Log in" });
    } else if (answer?.spanmill || (answer && response.ok)) {
      find("banner").replaceChildren();
      if (response.ok) return answer;
      throw new Refusal(response.status, answer.detail);
    } else {
      showBanner(SERVER_DOWN);
    }
    await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
  }
}

/** For what may be lost without harm. */
export function tell(method, path) {
  fetch(address(path), { method, keepalive: true }).catch(() => {});
}
