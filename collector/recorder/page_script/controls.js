// Finds what a recipe's selectors name. The collector does the clicking, because sites ignore scripted clicks.
const roots = [document];
const refused = new Set();

const isVisible = (element) => {
  const box = element.getBoundingClientRect();
  return box.width > 0 && box.height > 0 && element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
};
const labels = (element) =>
  [element.getAttribute("aria-label"), element.title, element.value, element.textContent]
    .filter((text) => typeof text === "string")
    .map((text) => text.trim().replace(/\s+/g, " "));

// A selector is CSS, and may end in ` >> ` and a pattern for the element's text.
function* matching(selectors, test = isVisible, texts = labels) {
  for (const selector of selectors) {
    const [css, pattern] = selector.split(" >> ");
    let found = [];
    try {
      found = roots.flatMap((root) => [...root.querySelectorAll(css)]);
      const text = pattern && new RegExp(pattern, "iu");
      if (text) found = found.filter((element) => texts(element, text).some((label) => text.test(label)));
    } catch {
      if (!refused.has(selector)) report("selector", { selector: clip(selector) });
      refused.add(selector);
      continue;
    }
    for (const element of found) if (test(element)) yield element;
  }
}
const first = (selectors, test) => matching(selectors, test).next().value;
const canPress = (element) => !element.disabled && element.ariaDisabled !== "true" && isVisible(element);

const wanted = (recipe.title ?? "").toLowerCase().split(/\s+/);
const hasTitle = (element) => labels(element).some((label) => wanted.every((word) => label.toLowerCase().includes(word)));
const finders = {
  consent: () => first(recipe.consent, canPress),
  search: () => recipe.title && first(recipe.search, canPress),
  result: () => recipe.title && first(recipe.result, (element) => hasTitle(element) && canPress(element)),
  first_result: () => recipe.title && first(recipe.result, canPress),
  play: () => first(recipe.play, canPress),
  skip: () => first(recipe.skip, canPress),
};
const visibleControls = () => Object.keys(finders).filter((name) => finders[name]());

// Returns the element for Selenium to click, and reports when the click has landed on it.
commands.find = async (name, element = finders[name]()) => {
  if (!element) return null;
  await commands.leaveFullScreenFor(element);
  element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  element.closest("a[target]")?.removeAttribute("target");
  // A player lays its own controls over the video, and those take the click.
  const target = element instanceof HTMLVideoElement ? window : element;
  target.addEventListener("pointerdown", () => report("pressed", { control: name }), { capture: true, once: true });
  return element;
};

// An ad's marker counts for a video that it contains or lies over.
function showsAd(video) {
  if (!video.paused && recipe.ad_sources.some((part) => video.currentSrc.includes(part))) return true;
  const box = video.getBoundingClientRect();
  const covers = (element) => {
    if (element.contains(video)) return true;
    const other = element.getBoundingClientRect();
    const overlaps = other.left < box.right && box.left < other.right && other.top < box.bottom && box.top < other.bottom;
    return overlaps && isVisible(element);
  };
  return Boolean(first(recipe.ad, covers) ?? first(recipe.skip, covers));
}

// Cheap enough to ask at every frame, which times an ad that is stitched into the stream.
const adContainers = recipe.ad.filter((selector) => CSS.supports(`selector(${selector})`)).join();
const insideAd = (video) => Boolean(adContainers && video.closest(adContainers));
