// Sends the form at each change, and fits the page to the server's answer without a reload.
// The server does all the editing, so the page also works with no script, by Enter.

import { UNASKED, drawCharts } from "../ui/trialmon.js";

const PAUSE_MS = 450;
const form = document.getElementById("editor");
const byId = (id) => document.getElementById(id);
const text = () => form.elements.text.value;
const parsed = (html) => new DOMParser().parseFromString(html, "text/html");

const earlier = [];
const start = text();
let shown = start; // the text that the server last answered with
let edits = 0;
let answered = 0;
let timer;
let turns = Promise.resolve();
let leaving = false;

// What the server last sent for each part that is replaced whole, as a chart must be.
const wholes = new Map([...form.querySelectorAll("[data-whole]")].map((p) => [p.id, p.outerHTML]));

function adopt(fresh) {
  if (fresh.matches?.("[data-whole]")) {
    wholes.set(fresh.id, fresh.outerHTML);
    queueMicrotask(() => drawCharts(fresh));
  }
  return fresh;
}

// Makes `old` like `fresh` but keeps its elements, and so the focus, the caret and open folds.
function fit(old, fresh, typing) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
  } else if (old.matches("[data-whole]")) {
    if (wholes.get(old.id) !== fresh.outerHTML) old.replaceWith(adopt(fresh));
  } else if (old.id === "error-rates" && fresh.dataset.awaits && old.querySelector(".rates")) {
    // The old figures stay, dimmed, so that the panel does not jump.
    old.dataset.awaits = fresh.dataset.awaits;
  } else {
    const { value, checked } = fresh;
    if (old.matches("details")) fresh.open = old.open || !!fresh.querySelector(".errorlist");
    for (const name of old.getAttributeNames()) {
      if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const name of fresh.getAttributeNames()) {
      const wanted = fresh.getAttribute(name);
      if (old.getAttribute(name) !== wanted) old.setAttribute(name, wanted);
    }
    if (!old.matches("textarea")) fitChildren(old, fresh, typing);
    if (old.matches("input, select, textarea") && old !== typing && old.value !== value) {
      old.value = value;
    }
    if (old.type === "checkbox") old.checked = checked;
  }
}

function fitChildren(old, fresh, typing) {
  // Blanks between parts that come and go would put the rest out of step.
  const hasParts = fresh.querySelector(":scope > [id]");
  const counts = (node) => !hasParts || node.nodeType === Node.ELEMENT_NODE || node.nodeValue.trim();
  const wanted = [...fresh.childNodes].filter(counts);
  const alike = (one, other) => one.nodeName === other.nodeName && one.id === other.id;
  for (const node of [...old.childNodes]) {
    if (!wanted.some((each) => alike(each, node))) node.remove();
  }
  wanted.forEach((node, index) => {
    const there = old.childNodes[index];
    if (there && alike(there, node)) fit(there, node, typing);
    else old.insertBefore(adopt(node), there ?? null);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function show(fresh, button) {
  const active = document.activeElement;
  const known = new Set([...form.querySelectorAll("input, select")].map((each) => each.id));
  const typing = !button && active.matches("textarea, input:not([type=file], [type=checkbox])");
  fitChildren(form, fresh, typing ? active : null);
  if (button?.classList.contains("add")) {
    const boxes = form.querySelectorAll("input:not([type=hidden]), select");
    const added = [...boxes].find((each) => !known.has(each.id));
    added?.focus();
    added?.select?.();
  }
}

async function exchange(button, instead) {
  // If the form changed while the answer was on its way, the answer is of no use: ask again.
  for (let sent; sent !== edits; ) {
    sent = edits;
    const body = new FormData(form, button?.name ? button : null);
    if (instead !== undefined) {
      body.set("show", body.get("view"));
      body.set("view", "text");
      body.set("text", instead);
    }
    const response = await fetch(location.href, { method: "POST", body });
    const fresh = parsed(await response.text()).getElementById("editor");
    if (!fresh) throw new Error("The answer has no editor.");
    if (sent === edits) show(fresh, button);
  }
  answered = edits;
  if (text() !== shown && instead === undefined) earlier.push(shown);
  shown = text();
  byId("undo").hidden = !earlier.length;
}

function inTurn(work) {
  clearTimeout(timer);
  form.setAttribute("aria-busy", "true");
  const turn = turns.then(work).catch((error) => {
    console.error(error);
    byId("standing").textContent = "Not checked: the server did not answer, or you are signed out.";
  });
  turns = turn;
  turn.then(() => turns === turn && form.removeAttribute("aria-busy"));
}

const check = () => inTurn(() => answered === edits || exchange());

async function followErrorRates() {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, 300));
    const address = byId("error-rates").dataset.awaits;
    const response = address && (await fetch(address, { headers: UNASKED }).catch(() => null));
    const fresh = response?.ok && parsed(await response.text()).getElementById("error-rates");
    if (byId("error-rates").dataset.awaits !== address) continue;
    if (fresh) fit(byId("error-rates"), fresh);
    // An edit in another window took its place with the workers, so it is asked for again.
    else if (response?.status === 404 && document.hasFocus()) {
      delete byId("error-rates").dataset.awaits;
      inTurn(() => exchange());
    }
  }
}

form.addEventListener("input", ({ target }) => {
  edits += 1;
  clearTimeout(timer);
  // Half a name is not carried through the file.
  if (!target.matches("[data-name]")) timer = setTimeout(check, PAUSE_MS);
});
form.addEventListener("change", ({ target }) => {
  if (target.type === "file") edits += 1;
  // Not at once, or the page could shift under the click that ended the edit.
  clearTimeout(timer);
  timer = setTimeout(check, 150);
});
form.addEventListener("submit", (event) => {
  leaving = event.submitter?.name === "save";
  if (leaving) return;
  event.preventDefault();
  inTurn(() => exchange(event.submitter));
});
form.addEventListener("click", ({ target }) => {
  if (target.id === "undo") inTurn(() => earlier.length && exchange(target, earlier.pop()));
});
addEventListener("beforeunload", (event) => {
  if (!leaving && (text() !== start || answered !== edits)) event.preventDefault();
});
followErrorRates();
