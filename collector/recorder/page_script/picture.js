// How large a video is on screen, and putting its player in full screen.
// A player's container may hold a thin border or a bar of controls beside the video.
const CONTAINER_SLACK = 1.15;
// A video of this share of the main one's size may be an ad in its place.
const AD_SIZE_SHARE = 0.6;
// The video that we enlarged, and the area that it had in the page.
let enlarged = null;

function* ancestors(element) {
  for (let node = element.parentNode; node; node = node.parentNode ?? node.host) {
    if (node instanceof Element) yield node;
  }
}

const isInFullScreen = (element) => [element, ...ancestors(element)].some((node) => node.matches(":fullscreen"));

function visibleArea(video) {
  if (!video.checkVisibility({ visibilityProperty: true })) return 0;
  if (recipe.video.length && !first(recipe.video, (element) => element === video)) return 0;
  const box = video.getBoundingClientRect();
  return Math.min(box.width, innerWidth) * Math.min(box.height, innerHeight) * devicePixelRatio ** 2;
}

// The area that the page gives a video, by which the main one is chosen. Our full screen must not change it.
function area(video) {
  const visible = visibleArea(video);
  if (!visible || !enlarged || !isInFullScreen(video)) return Math.round(visible);
  return video === enlarged.video ? enlarged.area : Math.min(Math.round(visible), enlarged.area);
}

// The width and height that the picture covers, in the screen's pixels and without black bars.
function pictureSize(video) {
  const box = video.getBoundingClientRect();
  let { width, height } = box;
  if (video.videoWidth && video.videoHeight) {
    const fitting = Math.min(width / video.videoWidth, height / video.videoHeight);
    const scales = { contain: fitting, "scale-down": Math.min(fitting, 1), none: 1 };
    // With `cover` and `fill`, the picture takes the whole box.
    const scale = scales[getComputedStyle(video).objectFit] ?? Infinity;
    width = Math.min(width, video.videoWidth * scale);
    height = Math.min(height, video.videoHeight * scale);
  }
  return [Math.min(width, innerWidth), Math.min(height, innerHeight)].map((side) => side * devicePixelRatio);
}

// The outermost element of about the video's size. It also holds the player's controls, messages and ads.
function playerOf(video) {
  const box = video.getBoundingClientRect();
  let player = video;
  for (const element of ancestors(video)) {
    if (element === document.body) break;
    const outer = element.getBoundingClientRect();
    if (outer.width > box.width * CONTAINER_SLACK || outer.height > box.height * CONTAINER_SLACK) break;
    if (outer.width >= box.width - 1 && outer.height >= box.height - 1) player = element;
  }
  return player;
}

// The collector calls this until the picture fills the display. Where the video keeps its size
// inside an enlarged player, the second call enlarges the video itself.
commands.enterFullScreen = (index) => {
  const video = videos[index];
  let target = video;
  if (!isInFullScreen(video)) {
    target = playerOf(video);
    // A video whose height follows its picture is still flat before it has loaded.
    const width = video.getBoundingClientRect().width * devicePixelRatio;
    const expected = video.videoWidth ? 0 : (width * width * 9) / 16;
    enlarged = { video, area: Math.round(Math.max(visibleArea(video), expected)) };
  }
  // A frame may forbid full screen. The size of the picture then shows that it did not work.
  return target.requestFullscreen().then(() => reportState(video, "tick"), () => {});
};

// Whatever lies outside the element that is in full screen can be neither seen nor clicked.
commands.leaveFullScreenFor = async (element) => {
  if (document.fullscreenElement && !isInFullScreen(element)) await document.exitFullscreen().catch(() => {});
};

// A page may pause its video and play an ad in another element, which full screen would hide.
function uncoverOtherVideos() {
  if (!enlarged?.video.paused) return;
  const other = videos.find((video) => !video.paused && !isPreview(video) && area(video) >= AD_SIZE_SHARE * enlarged.area);
  if (other) commands.leaveFullScreenFor(other);
}
