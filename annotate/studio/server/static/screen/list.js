// The list of work keeps itself current: a test gets scored, a colleague lets go of a task, a new batch comes.

const REFRESH_MILLISECONDS = 5000;

async function refresh() {
  const response = document.hidden ? null : await fetch(location.href).catch(() => null);
  const html = await response?.text().catch(() => "");
  const [fresh, shown] = [new DOMParser().parseFromString(html, "text/html"), document].map((one) => one.querySelector("main"));
  if (fresh && !response.redirected && fresh.innerHTML !== shown.innerHTML) {
    shown.replaceWith(fresh);
    fresh.querySelector("[autofocus]")?.focus();
  }
  setTimeout(refresh, REFRESH_MILLISECONDS);
}

setTimeout(refresh, REFRESH_MILLISECONDS);
