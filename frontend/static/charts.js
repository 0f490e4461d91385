// Renders each [data-chart]. Plotly is loaded only on pages with a chart, after the first paint.
{
  let plotlyLoaded;

  const appendToHead = (tag, properties) => document.head.append(Object.assign(document.createElement(tag), properties));

  function loadPlotly({ chart: src, skip }) {
    plotlyLoaded ??= new Promise((onload) => {
      for (const id of skip.split(" ")) appendToHead("template", { id });
      appendToHead("script", { src, onload });
    });
    return plotlyLoaded;
  }

  // Resolve CSS variables such as "var(--bad)" in a figure, so that its colours follow the theme.
  function parseThemedJson(json, element) {
    const colours = new Map();
    return JSON.parse(json, (_, value) => {
      if (typeof value !== "string" || !/^var\(--[\w-]+\)$/.test(value)) return value;
      if (!colours.has(value)) {
        element.style.color = value;
        colours.set(value, getComputedStyle(element).color);
      }
      return colours.get(value);
    });
  }

  const axis = { gridcolor: "var(--line)", linecolor: "var(--line)", zeroline: false, automargin: true, fixedrange: true };
  const template = JSON.stringify({
    layout: {
      colorway: [1, 2, 3, 4, 5, 6, 7, 8].map((number) => `var(--series-${number})`),
      font: { family: "system-ui, sans-serif", size: 12, color: "var(--muted)" },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      margin: { t: 20, r: 12, b: 8, l: 8 },
      legend: { orientation: "h", yref: "container", yanchor: "bottom", y: 0 },
      hoverlabel: { bgcolor: "var(--surface)", bordercolor: "var(--line-strong)", font: { color: "var(--text)" } },
      xaxis: { ...axis, showgrid: false },
      yaxis: { ...axis, ticklabelstandoff: 6 },
    },
  });

  function openPointUrl({ points: [point] }) {
    const url = [point.customdata].flat()[0];
    if (typeof url === "string" && url.startsWith("/p/")) location.href = url;
  }

  async function drawChart(element) {
    await loadPlotly(element.dataset);
    const { data, layout } = parseThemedJson(element.dataset.figure, element);
    const config = { displayModeBar: false, responsive: true };
    await Plotly.react(element, data, { template: parseThemedJson(template, element), ...layout }, config);
    element.removeAllListeners("plotly_click");
    element.on("plotly_click", openPointUrl);
  }

  const drawChartsIn = (root) => root.querySelectorAll("[data-chart]").forEach(drawChart);
  document.addEventListener("htmx:load", ({ target }) => {
    // A chart that replaces another is drawn before the next paint, or it would flicker.
    if (window.Plotly) drawChartsIn(target);
    else requestAnimationFrame(() => setTimeout(drawChartsIn, 0, target));
  });
  // Plotly registers window listeners, which would keep a replaced chart in memory.
  document.addEventListener("htmx:beforeCleanupElement", ({ target }) => target.matches?.(".js-plotly-plot") && Plotly.purge(target));
  document.addEventListener("themechange", () => drawChartsIn(document));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawChartsIn(document));
}
