// Draws the charts, closes menus, refreshes the live parts of a page while a worker is busy, and
// clears the page once its reader is signed out.

// What a page asks for by itself does not keep its reader signed in.
export const UNASKED = { "Trialmon-Refresh": "1" };

// Plotly's toolbar has a button that uploads the chart to Plotly's cloud.
const CONFIG = { responsive: true, displayModeBar: false, showSendToCloud: false };
let plotly;

function loadPlotly() {
  plotly ??= new Promise((resolve) => {
    const script = document.createElement("script");
    script.src = document.body.dataset.plotly;
    script.onload = () => resolve(window.Plotly);
    document.head.append(script);
  });
  return plotly;
}

export async function drawCharts(root) {
  for (const chart of root.querySelectorAll(".chart")) {
    const { data, layout } = JSON.parse(chart.querySelector("script").textContent);
    await (await loadPlotly()).newPlot(chart.querySelector(".plot"), data, layout, CONFIG);
  }
}

// What the server last sent for each live part. An unchanged part is left as the reader has it.
const sent = new Map();
const essence = (part) => part.outerHTML.replaceAll(/name="csrfmiddlewaretoken" value="\w+"/g, "");

async function refresh() {
  const response = await fetch(location.href, { headers: UNASKED });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of fresh.querySelectorAll("[data-live]")) {
    if (sent.get(part.id) === essence(part)) continue;
    sent.set(part.id, essence(part));
    document.getElementById(part.id)?.replaceWith(part);
    await drawCharts(part);
  }
}

async function followWork() {
  for (let pause = 300; document.querySelector("[data-busy]"); pause = Math.min(pause * 1.2, 5000)) {
    await new Promise((resume) => setTimeout(resume, pause));
    // The server may be restarting; the next round tries again.
    await refresh().catch(() => {});
  }
}

function clearWhenSignedOut({ signedIn, email, idleSeconds }) {
  const limit = idleSeconds * 1000;
  const every = Math.min(15000, limit / 4);
  let usedAt = Date.now();
  let used = false;

  async function isSignedIn() {
    // Reading and typing send nothing to the server, so it is told of them here.
    const options = { headers: used ? {} : UNASKED, redirect: "manual", signal: AbortSignal.timeout(5000) };
    used = false;
    const response = await fetch(signedIn, options).catch(() => null);
    if (response?.type === "opaqueredirect") return false;
    // Someone else may have signed in from another tab.
    if (response?.ok) return (await response.json()).email === email;
    // With the server out of reach, this page's own clock decides.
    return Date.now() - usedAt < limit;
  }

  async function check() {
    if (await isSignedIn()) return;
    clearInterval(checking);
    document.title = "trialmon";
    document.body.replaceChildren();
    location.replace(location.pathname + location.search);
  }

  const note = () => ([used, usedAt] = [true, Date.now()]);
  for (const type of ["keydown", "pointerdown", "wheel"]) addEventListener(type, note, { passive: true });
  document.addEventListener("visibilitychange", () => document.hidden || check());
  const checking = setInterval(check, every);
}

function closeMenus({ target, key }) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    const isInside = menu.contains(target);
    if (key === "Escape" && isInside) menu.querySelector("summary").focus();
    if (key === "Escape" || !isInside) menu.open = false;
  }
}

function fitCharts() {
  for (const plot of document.querySelectorAll(".js-plotly-plot")) {
    window.Plotly.relayout(plot, { autosize: true });
  }
}

for (const part of document.querySelectorAll("[data-live]")) sent.set(part.id, essence(part));
matchMedia("print").addEventListener("change", fitCharts);
addEventListener("click", (event) => event.target.closest("[data-print]") && print());
for (const type of ["click", "focusin", "keydown"]) addEventListener(type, closeMenus);
const reader = document.querySelector("[data-signed-in]");
if (reader) clearWhenSignedOut(reader.dataset);
drawCharts(document);
followWork();
