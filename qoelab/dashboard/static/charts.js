// Draws each figure that the page carries as JSON, in the page's colours.
const style = getComputedStyle(document.body);
const rule = style.getPropertyValue("--rule");

for (const holder of document.querySelectorAll("[data-figure]")) {
  const { data, layout } = JSON.parse(holder.dataset.figure);
  const axis = { gridcolor: rule, zerolinecolor: rule, automargin: true };
  const look = {
    font: { family: style.fontFamily, size: 12, color: style.color },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    margin: { t: 10, r: 10, b: 40, l: 44 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    showlegend: false,
    barmode: "overlay",
    // On a touch screen, dragging must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: axis,
    yaxis: axis,
  };
  Plotly.newPlot(holder, data, { ...layout, template: { layout: look } }, { responsive: true, displayModeBar: false });
}
