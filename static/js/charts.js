// Draws each figure that the chart tag left on the page. Plotly is slow to start, so it is
// fetched only when a figure comes into view.
const CONFIG = { displayModeBar: false, showSendToCloud: false, responsive: true };
const LAYOUT = {
  font: { family: getComputedStyle(document.body).fontFamily, size: 13, color: "#0b0c0c" },
  margin: { t: 10, r: 10, b: 40, l: 50 },
  legend: { orientation: "h", yanchor: "bottom", y: 1, x: 0 },
  dragmode: false,
  height: 360,
};

let loading;
function plotly(source) {
  loading ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: source });
    script.addEventListener("load", () => resolve(window.Plotly));
    script.addEventListener("error", reject);
    document.head.append(script);
  });
  return loading;
}

async function draw(figure, { data, layout }) {
  const canvas = figure.querySelector(".chart-canvas");
  const library = await plotly(canvas.dataset.plotly);
  await library.newPlot(canvas, data, { ...LAYOUT, ...layout }, CONFIG);
  canvas.on("plotly_click", ({ points: [{ customdata }] }) => {
    if (typeof customdata === "string" && /^\/\w/.test(customdata)) location.assign(customdata);
  });
  figure.dataset.drawn = "";
}

for (const figure of document.querySelectorAll("figure.chart")) {
  const chart = JSON.parse(figure.querySelector('[type="application/json"]').textContent);
  // Reserving the room keeps the page from jumping when the chart arrives.
  Object.assign(figure.querySelector(".chart-canvas").style, {
    minHeight: `${chart.layout.height ?? LAYOUT.height}px`,
    minWidth: `${chart.least_width}px`,
  });
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    draw(figure, chart);
  }, { rootMargin: "200px" });
  watcher.observe(figure);
}
