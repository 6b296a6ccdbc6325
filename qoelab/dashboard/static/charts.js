// Draws each figure that the page carries as JSON, in the page's colours.
const style = getComputedStyle(document.body);
const gridColour = style.getPropertyValue("--rule");

for (const container of document.querySelectorAll("[data-figure]")) {
  const { data, layout } = JSON.parse(container.dataset.figure);
  const axis = { gridcolor: gridColour, zerolinecolor: gridColour, automargin: true };
  const defaults = {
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
  // The defaults are a Plotly template, so the figure's layout overrides them and they apply to every axis.
  const themedLayout = { ...layout, template: { layout: defaults } };
  Plotly.newPlot(container, data, themedLayout, { responsive: true, displayModeBar: false });
}
