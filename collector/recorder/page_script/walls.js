// Finds a "wall", which is a login prompt or a bot check, by the recipe's selectors.
// Uses the selector helpers of controls.js, and `videos` of elements.js.

// A longer text is not a wall, but an article or a comment that mentions logins or bots.
const MAX_WALL_CHARACTERS = 300;
// A smaller frame holds no player.
const MIN_PLAYER_WIDTH = 200;
const MIN_PLAYER_HEIGHT = 100;

// Returns the visible elements that match the recipe's wall selectors, less those that contain another.
function findWalls() {
  if (!innerWidth || !innerHeight) return [];
  const shownTexts = (element, pattern) => {
    // Reading the text that is shown is slow, so it is read only where the markup's text matches.
    if (!pattern.test(oneLine(element.textContent))) return [];
    const text = oneLine(element.innerText);
    return text.length <= MAX_WALL_CHARACTERS ? [text] : [];
  };
  const matches = [...findAll(recipe.wall, isVisible, shownTexts)];
  const containsAnother = (element) => matches.some((other) => other !== element && element.contains(other));
  return matches.filter((element) => !containsAnother(element));
}

// Returns whether the wall's centre is within the player, and nothing else is drawn over it there.
function liesOver(wall, player) {
  if (wall.contains(player)) return false;
  const wallBox = wall.getBoundingClientRect();
  const playerBox = player.getBoundingClientRect();
  const x = wallBox.left + wallBox.width / 2;
  const y = wallBox.top + wallBox.height / 2;
  if (x < playerBox.left || x > playerBox.right || y < playerBox.top || y > playerBox.bottom) return false;
  // Outside the viewport the browser does not say what is on top.
  const onTop = wall.getRootNode().elementFromPoint(x, y);
  return onTop === null || wall.contains(onTop);
}

// Resolves to whether the element is in the viewport. Unlike a bounding box, this works inside an iframe.
const isInView = (element) =>
  new Promise((resolve) => {
    const observer = new IntersectionObserver(([entry]) => {
      observer.disconnect();
      resolve(entry.isIntersecting);
    });
    observer.observe(element);
  });

// Returns each wall's words, and whether it covers a player.
// A captcha in a form far down the page does not block the video, so a wall must be in view or over a player.
commands.walls = async () => {
  const frames = [...findAll(["iframe"])].filter(
    (frame) => frame.clientWidth >= MIN_PLAYER_WIDTH && frame.clientHeight >= MIN_PLAYER_HEIGHT,
  );
  const walls = [];
  for (const wall of findWalls()) {
    const covers = [...videos, ...frames].some((player) => liesOver(wall, player));
    const words = oneLine(wall.innerText) || labelsOf(wall).find(Boolean) || document.title;
    if (covers || (await isInView(wall))) walls.push({ words: clip(words, MAX_WALL_CHARACTERS), covers });
  }
  return walls;
};
