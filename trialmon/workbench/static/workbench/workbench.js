// Answers a question as it is typed. The inputs live in the address's fragment, which browsers
// never send, and reach the server only in the body of a POST.

import { drawCharts } from "../ui/trialmon.js";

const PAUSE_MS = 150;
const [form, result, answers, notice, spoken] = ["inputs", "result", "answers", "notice", "spoken"]
  .map((id) => document.getElementById(id));
const fields = [...form.querySelectorAll("[name]")];
const inputs = () => Object.fromEntries(fields.map((field) => [field.name, field.value]));
const typed = () => JSON.stringify(inputs());
const exampleOf = (field) => field.defaultValue ?? field.querySelector("[selected]").value;

// The inputs that the page last responded to.
let settled = JSON.stringify(Object.fromEntries(fields.map((field) => [field.name, exampleOf(field)])));
let timer;
let asking = false;

// Every input is written, so that a link means the same whatever becomes of the example.
function writeAddress() {
  const isExample = fields.every((field) => field.value === exampleOf(field));
  const fragment = isExample ? "" : `#${new URLSearchParams(inputs())}`;
  history.replaceState(null, "", location.pathname + fragment);
}

function readAddress() {
  const shared = new URLSearchParams(location.hash.slice(1));
  // A link within the page, such as "Skip to the content", holds no inputs.
  if (location.hash && !fields.some((field) => shared.has(field.name))) return writeAddress();
  for (const field of fields) field.value = shared.get(field.name) ?? exampleOf(field);
  if (typed() !== settled) result.classList.add("unanswered");
  update();
}

const failure = (cause) => ({ problems: [{ field: "", cause }], isPassing: true });

async function ask(body) {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": form.dataset.token };
  try {
    const response = await fetch(form.action, { method: "POST", headers, body, redirect: "manual" });
    if (response.type === "opaqueredirect" || response.status === 403) {
      return failure("Your sign-in has ended. Reload the page; your inputs are kept.");
    }
    return response.status < 500 ? await response.json() : failure("The server could not answer this.");
  } catch {
    return failure("The server cannot be reached. Press Enter in a field to try again.");
  }
}

function showProblems(problems) {
  const causes = (found) => found.map((problem) => problem.cause).join(" ");
  const told = [];
  for (const field of fields) {
    const cause = causes(problems.filter((problem) => problem.field === field.name));
    document.getElementById(`error-${field.name}`).textContent = cause;
    field.setAttribute("aria-invalid", Boolean(cause));
    if (cause) told.push(`${field.labels[0].textContent}: ${cause}`);
  }
  const general = causes(problems.filter((problem) => !(problem.field in inputs())));
  const isStale = problems.length > 0;
  notice.textContent = isStale ? `Out of date. ${general || "Correct the marked input."}` : "";
  spoken.textContent = isStale ? told.join(" ") : answers.querySelector(".lead").textContent;
  result.classList.toggle("stale", isStale);
}

function discard(answer) {
  for (const plot of answer.querySelectorAll(".js-plotly-plot")) window.Plotly.purge(plot);
  answer.remove();
}

// Drawn out of sight and swapped in whole, so that nothing flickers.
async function showAnswer(html, isWanted) {
  const old = answers.firstElementChild;
  const next = Object.assign(document.createElement("div"), { className: "next", innerHTML: html });
  const opened = old.querySelectorAll("details");
  next.querySelectorAll("details").forEach((each, place) => (each.open = opened[place]?.open));
  answers.append(next);
  await drawCharts(next);
  if (!isWanted()) return discard(next);
  // A page that grew shorter would scroll under the reader.
  answers.style.minHeight = scrollY ? `${answers.offsetHeight}px` : "";
  discard(old);
  next.className = "flow";
}

// An answer can be copied only while it is the answer to what the form holds.
function setBusy(isBusy) {
  result.setAttribute("aria-busy", isBusy);
  const isStale = isBusy || result.classList.contains("stale");
  for (const button of answers.querySelectorAll("[data-copy]")) button.disabled = isStale;
}

// One request at a time, so that fast typing cannot queue work on the server.
async function update() {
  if (asking) return;
  asking = true;
  while (typed() !== settled) {
    setBusy(true);
    const body = typed();
    const isWanted = () => body === typed();
    const { html, problems = [], isPassing } = await ask(body);
    if (html && isWanted()) await showAnswer(html, isWanted);
    if (!isWanted()) continue;
    showProblems(problems);
    settled = isPassing ? null : body;
    break;
  }
  result.classList.remove("unanswered");
  setBusy(false);
  asking = false;
}

function changed() {
  setBusy(true);
  clearTimeout(timer);
  timer = setTimeout(() => {
    update();
    writeAddress();
  }, PAUSE_MS);
}

async function copy(button, text, source) {
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(text);
    button.textContent = spoken.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages served without HTTPS.
    if (source) getSelection().selectAllChildren(source);
    button.textContent = source ? "Press Ctrl+C" : "Use the address bar";
  }
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
}

form.addEventListener("input", changed);
form.addEventListener("reset", changed);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("keydown", (event) => event.key === "Enter" && changed());
document.getElementById("copy-link").addEventListener("click", ({ target }) => {
  writeAddress();
  copy(target, location.href);
});
answers.addEventListener("click", ({ target }) => {
  const source = target.previousElementSibling;
  if (target.matches("[data-copy]")) copy(target, source.textContent, source);
});
addEventListener("hashchange", readAddress);
readAddress();
