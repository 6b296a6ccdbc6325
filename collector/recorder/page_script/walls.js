// Finds a login wall or a bot check by the recipe's selectors.
// A longer text is an article or a comment about such things.
const MAX_WALL_CHARACTERS = 300;
// A smaller frame holds no player.
const MIN_PLAYER_WIDTH = 200;
const MIN_PLAYER_HEIGHT = 100;

const oneLine = (text) => (text ?? "").trim().replace(/\s+/g, " ");

function findWalls() {
  // Reading the text that is shown is slow, so it is read only where the markup's text matches.
  const shownTexts = (element, pattern) =>
    pattern.test(oneLine(element.textContent))
      ? [oneLine(element.innerText)].filter((text) => text.length <= MAX_WALL_CHARACTERS)
      : [];
  const found = innerWidth && innerHeight ? [...matching(recipe.wall, isVisible, shownTexts)] : [];
  return found.filter((element) => !found.some((other) => other !== element && element.contains(other)));
}

function liesOver(wall, player) {
  const own = wall.getBoundingClientRect();
  const box = player.getBoundingClientRect();
  const [x, y] = [own.left + own.width / 2, own.top + own.height / 2];
  if (wall.contains(player) || x < box.left || x > box.right || y < box.top || y > box.bottom) return false;
  // Outside the viewport the browser does not say what is on top.
  const onTop = wall.getRootNode().elementFromPoint(x, y);
  return onTop === null || wall.contains(onTop);
}

// Unlike an element's own box, this also knows where its frame lies in the page.
const isInView = (element) =>
  new Promise((resolve) => {
    const observer = new IntersectionObserver(([entry]) => (observer.disconnect(), resolve(entry.isIntersecting)));
    observer.observe(element);
  });

// A captcha in a form far down the page stands in nobody's way, so a wall must be in view or over a player.
commands.walls = async () => {
  const frames = [...matching(["iframe"])].filter(
    (frame) => frame.clientWidth >= MIN_PLAYER_WIDTH && frame.clientHeight >= MIN_PLAYER_HEIGHT,
  );
  const walls = [];
  for (const wall of findWalls()) {
    const covers = [...videos, ...frames].some((player) => liesOver(wall, player));
    const words = oneLine(wall.innerText) || labels(wall).find(Boolean) || document.title;
    if (covers || (await isInView(wall))) walls.push({ words: clip(words, MAX_WALL_CHARACTERS), covers });
  }
  return walls;
};
