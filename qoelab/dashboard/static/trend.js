// Lets a drag across the chart over time open the sessions of that stretch.
const MIN_DRAG_PX = 8;

for (const panels of document.querySelectorAll(".trend .panels")) {
  // These are seconds since 1970: the ends of the axis, and of the time in which there are sessions.
  const [axisStart, axisEnd] = JSON.parse(panels.dataset.axis);
  const [first, last] = JSON.parse(panels.dataset.limits);
  const band = Object.assign(document.createElement("div"), { className: "selected" });
  let startX = null;

  const shareAt = (clientX) => {
    const { left, width } = panels.getBoundingClientRect();
    return Math.min(Math.max((clientX - left) / width, 0), 1);
  };
  const selectedShares = (event) => [shareAt(startX), shareAt(event.clientX)].sort((a, b) => a - b);
  const timeAt = (share) => Math.min(Math.max(axisStart + share * (axisEnd - axisStart), first), last);
  const asText = (seconds) => new Date(seconds * 1000).toISOString().replace(".000", "");
  const stop = () => {
    startX = null;
    band.remove();
  };

  panels.addEventListener("dragstart", (event) => event.preventDefault());
  panels.addEventListener("pointerdown", (event) => (startX = event.button === 0 ? event.clientX : null));
  panels.addEventListener("pointercancel", stop);
  panels.addEventListener("pointermove", (event) => {
    if (!event.buttons) stop();
    if (startX === null || (!band.isConnected && Math.abs(event.clientX - startX) < MIN_DRAG_PX)) return;
    // With the pointer captured, the link under it gets no click.
    panels.setPointerCapture(event.pointerId);
    const [from, to] = selectedShares(event);
    Object.assign(band.style, { left: `${100 * from}%`, width: `${100 * (to - from)}%` });
    panels.append(band);
  });
  panels.addEventListener("pointerup", (event) => {
    if (band.isConnected) {
      const [since, until] = selectedShares(event).map(timeAt);
      const url = new URL(panels.dataset.url, location.href);
      url.searchParams.set("since", asText(Math.floor(since)));
      url.searchParams.set("until", asText(Math.floor(until) + 1));
      location.assign(url);
    }
    stop();
  });
}
