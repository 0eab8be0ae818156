// Draws each figure that the chart tag left on the page. Plotly is fetched only where there is one.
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

export async function drawCharts(root = document) {
  for (const figure of root.querySelectorAll("figure.chart")) {
    const { data, layout } = JSON.parse(figure.querySelector('[type="application/json"]').textContent);
    const canvas = figure.querySelector(".chart-canvas");
    // Reserving the height keeps the page from jumping when the chart arrives.
    canvas.style.minHeight = `${layout.height ?? LAYOUT.height}px`;
    plotly(canvas.dataset.plotly).then(async (library) => {
      await library.newPlot(canvas, data, { ...LAYOUT, ...layout }, CONFIG);
      canvas.on("plotly_click", ({ points: [{ customdata }] }) => {
        if (typeof customdata === "string" && /^\/\w/.test(customdata)) location.assign(customdata);
      });
      figure.dataset.drawn = "";
    });
  }
}

drawCharts();
