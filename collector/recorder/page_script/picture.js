// Measures how large a video is on screen, and puts its player in full screen.
// Uses `findFirst` of controls.js, and `videos`, `isPreview` and `reportState` of elements.js.

// A player's container may be this much larger than its video, for a thin border or a bar of controls.
const MAX_CONTAINER_RATIO = 1.15;
// A video of this share of the main one's size may be an ad in its place.
const MIN_AD_AREA_SHARE = 0.6;
// The video that we put in full screen and the area that it had in the page, as { video, area }.
let enlarged = null;

// Yields the elements around this one, from the inside out and across shadow roots.
function* ancestors(element) {
  for (let node = element.parentNode; node; node = node.parentNode ?? node.host) {
    if (node instanceof Element) yield node;
  }
}

const isInFullScreen = (element) => [element, ...ancestors(element)].some((node) => node.matches(":fullscreen"));

// Returns the video's area in the screen's pixels, or 0 if it is hidden or the recipe names another.
function visibleArea(video) {
  if (!video.checkVisibility({ visibilityProperty: true })) return 0;
  if (recipe.video.length && !findFirst(recipe.video, (element) => element === video)) return 0;
  const box = video.getBoundingClientRect();
  return Math.min(box.width, innerWidth) * Math.min(box.height, innerHeight) * devicePixelRatio ** 2;
}

// Returns the area that the page's layout gives a video. The main video is chosen by this area, so a video
// that we have put in full screen keeps the area that it had before.
function layoutArea(video) {
  const visible = visibleArea(video);
  if (!visible || !enlarged || !isInFullScreen(video)) return Math.round(visible);
  return video === enlarged.video ? enlarged.area : Math.min(Math.round(visible), enlarged.area);
}

// Returns the width and height that the picture covers, in the screen's pixels and without black bars.
function pictureSize(video) {
  const box = video.getBoundingClientRect();
  let { width, height } = box;
  if (video.videoWidth && video.videoHeight) {
    const scaleToFit = Math.min(width / video.videoWidth, height / video.videoHeight);
    const scales = { contain: scaleToFit, "scale-down": Math.min(scaleToFit, 1), none: 1 };
    // With `cover` and `fill`, the picture takes the whole box.
    const scale = scales[getComputedStyle(video).objectFit] ?? Infinity;
    width = Math.min(width, video.videoWidth * scale);
    height = Math.min(height, video.videoHeight * scale);
  }
  return [Math.min(width, innerWidth), Math.min(height, innerHeight)].map((side) => side * devicePixelRatio);
}

// Returns the outermost element of about the video's size, which also holds the player's controls, messages and ads.
function playerOf(video) {
  const box = video.getBoundingClientRect();
  let player = video;
  for (const element of ancestors(video)) {
    if (element === document.body) break;
    const outer = element.getBoundingClientRect();
    if (outer.width > box.width * MAX_CONTAINER_RATIO) break;
    if (outer.height > box.height * MAX_CONTAINER_RATIO) break;
    if (outer.width >= box.width - 1 && outer.height >= box.height - 1) player = element;
  }
  return player;
}

// Puts the video's player in full screen.
// The collector calls this until the picture fills the display. Where the video keeps its size
// inside an enlarged player, the second call enlarges the video itself.
commands.enterFullScreen = (index) => {
  const video = videos[index];
  let target = video;
  if (!isInFullScreen(video)) {
    target = playerOf(video);
    // A video whose height follows its picture has almost no height before it has loaded, so assume 16:9.
    const width = video.getBoundingClientRect().width * devicePixelRatio;
    const expectedArea = video.videoWidth ? 0 : (width * width * 9) / 16;
    enlarged = { video, area: Math.round(Math.max(visibleArea(video), expectedArea)) };
  }
  // A frame may forbid full screen. The size of the picture then shows that it did not work.
  return target.requestFullscreen().then(() => reportState(video, "tick"), () => {});
};

// Leaves full screen if the element lies outside it, where it can be neither seen nor clicked.
commands.leaveFullScreenFor = async (element) => {
  if (document.fullscreenElement && !isInFullScreen(element)) await document.exitFullscreen().catch(() => {});
};

// Leaves full screen if the page has paused its video to play an ad in another element, which would be hidden.
function uncoverOtherVideos() {
  if (!enlarged?.video.paused) return;
  const minArea = MIN_AD_AREA_SHARE * enlarged.area;
  const other = videos.find((video) => !video.paused && !isPreview(video) && layoutArea(video) >= minArea);
  if (other) commands.leaveFullScreenFor(other);
}
