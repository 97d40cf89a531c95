// Draws the charts, and refreshes the live parts of a page while a worker is busy.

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
  const response = await fetch(location.href, { headers: { "Trialmon-Refresh": "1" } });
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

function fitCharts() {
  for (const plot of document.querySelectorAll(".js-plotly-plot")) {
    window.Plotly.relayout(plot, { autosize: true });
  }
}

for (const part of document.querySelectorAll("[data-live]")) sent.set(part.id, essence(part));
matchMedia("print").addEventListener("change", fitCharts);
addEventListener("click", (event) => event.target.closest("[data-print]") && print());
drawCharts(document);
followWork();
