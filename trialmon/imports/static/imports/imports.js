// Asks the questions that an answer raises, and follows a worker's progress.

import { UNASKED } from "../ui/trialmon.js";

async function reask(form) {
  const body = new FormData(form);
  body.set("refresh", "");
  const focused = document.activeElement?.id;
  // An answer given meanwhile would be lost when the form is replaced.
  form.inert = true;
  form.setAttribute("aria-busy", "true");
  const response = await fetch(location.href, { method: "POST", body });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById("questions");
  if (!fresh) throw new Error("a worker has the file");
  form.replaceWith(fresh);
  document.getElementById(focused)?.focus({ preventScroll: true });
}

async function follow(card) {
  for (let pause = 100; ; pause = Math.min(pause * 1.2, 2000)) {
    await new Promise((resume) => setTimeout(resume, pause));
    // The server may be restarting; the next round tries again.
    const response = await fetch(card.dataset.upload, { headers: UNASKED }).catch(() => null);
    if (!response) continue;
    const { at_work, doing, share } = await response.json().catch(() => ({}));
    if (!at_work) return location.replace(location.href);
    if (doing) card.querySelector("[aria-live]").textContent = doing;
    const bar = card.querySelector("progress");
    share ? (bar.value = share) : bar.removeAttribute("value");
  }
}

addEventListener("change", ({ target }) => {
  if (target.matches("[data-leads]")) reask(target.form).catch(() => location.replace(location.href));
});
document.querySelectorAll("[data-upload]").forEach(follow);
