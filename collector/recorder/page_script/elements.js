// Reports what video elements do: their events, their state four times a second, and every frame on screen.
// It uses controls.js for ads and controls, and picture.js for sizes.
const TICK_MS = 250;
const MAX_URL_CHARACTERS = 8192;
// A buffered range that starts at most this far ahead of the playhead counts as containing the playhead.
const BUFFER_TOLERANCE_S = 0.1;
const EVENTS = [
  "loadstart", "loadedmetadata", "play", "playing", "waiting", "pause", "seeking", "seeked",
  "ratechange", "ended", "emptied", "error", "encrypted", "waitingforkey",
];
// The elements that are watched. The collector knows each by its index here.
const videos = [];
// For each of them, what was last reported, and the frames that have not been reported yet.
const videoStates = new Map();

const hasSource = (video) => Boolean(video.currentSrc || video.srcObject);
const isPreview = (video) => video.muted && video.loop;
const isUnwatchedVideo = (node) => node instanceof HTMLVideoElement && !videoStates.has(node);

// ---- Reporting an element's state

// Returns the seconds that are buffered ahead up to the first hole, and where media goes on after it.
function bufferFields({ buffered, currentTime }) {
  const ranges = Array.from({ length: buffered.length }, (_, i) => [buffered.start(i), buffered.end(i)]);
  const latestStart = currentTime + BUFFER_TOLERANCE_S;
  const current = ranges.findLast(([start, end]) => start <= latestStart && currentTime <= end);
  const next = ranges.find(([start]) => start > latestStart);
  return {
    buffered: current ? current[1] - currentTime : 0,
    next_buffered: next ? next[0] : null,
  };
}

function errorOf(video) {
  if (!video.error) return null;
  return video.error.message || `error ${video.error.code}`;
}

// Sends an ElementReport, whose fields reports.py explains.
function reportState(video, type, error = errorOf(video)) {
  const state = videoStates.get(video);
  state.area = layoutArea(video);
  state.inAdContainer = isInAdContainer(video);
  state.ad = showsAd(video);
  if (state.area) state.appeared ??= epoch();
  report("element", {
    element: videos.indexOf(video),
    type,
    source: hasSource(video) ? clip(video.currentSrc, MAX_URL_CHARACTERS) : null,
    media_time: video.currentTime,
    duration: Number.isFinite(video.duration) ? video.duration : null,
    has_metadata: video.readyState > video.HAVE_NOTHING,
    ...bufferFields(video),
    paused: video.paused,
    downloading: video.networkState === video.NETWORK_LOADING,
    rate: video.playbackRate,
    has_picture: video.videoWidth > 0,
    muted: video.muted,
    loop: video.loop,
    is_player: video.controls || recipe.video.length > 0,
    audio_decoded: video.webkitAudioDecodedByteCount > 0,
    appeared: state.appeared,
    area: state.area,
    picture: pictureSize(video),
    ad: state.ad,
    error: error && clip(error),
    frames: state.frames.splice(0),
  });
}

// Starts to follow a video element's events and frames. Any other node is ignored.
function watch(video) {
  if (!isUnwatchedVideo(video)) return;
  const state = { frames: [], area: 0, appeared: null, inAdContainer: false, ad: false };
  videos.push(video);
  videoStates.set(video, state);

  const onEvent = (event) => {
    // The page's own handler may now take an ad away, so look again once it has run.
    if (event.type === "ended") setTimeout(tick);
    if (event.type === "play" || event.type === "pause") uncoverOtherVideos();
    if (event.target === video) {
      reportState(video, event.type);
    } else if (event.target instanceof HTMLSourceElement) {
      // A <source> child's error passes through here too, and is the only sign that it failed.
      reportState(video, "error", "no source could be loaded");
    }
  };
  for (const type of EVENTS) video.addEventListener(type, onEvent, true);

  const onFrame = (_, { expectedDisplayTime, mediaTime, presentedFrames, width, height }) => {
    // A frame has its coded size, even where the file says that it is shown on its side.
    // Then one of the two sizes is landscape and the other portrait.
    const isRotated = (width - height) * (video.videoWidth - video.videoHeight) < 0;
    const size = isRotated ? [height, width] : [width, height];
    state.frames.push([epoch(expectedDisplayTime), mediaTime, presentedFrames, ...size]);
    // A second frame shows that the video plays, so appearances need no more precise timing.
    if (state.frames.length === 2) appearanceObserver.disconnect();
    if (isInAdContainer(video) !== state.inAdContainer) reportState(video, "tick");
    video.requestVideoFrameCallback(onFrame);
  };
  video.requestVideoFrameCallback(onFrame);
}

// ---- Finding the elements

// Watches an element that may have begun to play before we found it.
commands.adopt = (video) => {
  if (!isUnwatchedVideo(video)) return;
  watch(video);
  if (!roots.includes(video.getRootNode())) roots.push(video.getRootNode());
  if (!hasSource(video)) return;
  const isPlaying = !video.paused && video.readyState > video.HAVE_CURRENT_DATA;
  reportState(video, isPlaying ? "playing" : "tick");
};

function adoptAll() {
  for (const root of roots) root.querySelectorAll("video").forEach(commands.adopt);
}

// Start-up time counts from when a player appears. The tick is too coarse for that, so until a video plays,
// each change to the DOM triggers a check.
let isAppearanceCheckScheduled = false;
const appearanceObserver = new MutationObserver(() => {
  if (isAppearanceCheckScheduled) return;
  isAppearanceCheckScheduled = true;
  requestAnimationFrame(() => {
    isAppearanceCheckScheduled = false;
    adoptAll();
    for (const video of videos) {
      if (!videoStates.get(video).appeared && layoutArea(video)) reportState(video, "tick");
    }
  });
});

// Watches the videos that will appear or start to load in a document or a shadow root.
function discoverVideosIn(root, eventTarget = root) {
  // Media events do not bubble, but they can be captured on their way down.
  eventTarget.addEventListener("loadstart", (event) => watch(event.target), true);
  const hasAnyPlayed = videos.some((video) => video.played.length);
  if (!hasAnyPlayed) appearanceObserver.observe(root, { childList: true, subtree: true });
}
discoverVideosIn(document, window);

wrap(Element.prototype, "attachShadow", (call) => {
  const root = call();
  roots.push(root);
  discoverVideosIn(root);
  return root;
});

wrap(Document.prototype, "createElement", (call) => {
  const element = call();
  watch(element);
  return element;
});

// ---- The two ways in which a player asks for DRM

const reportDrm = (system, granted) => report("drm", { system: clip(system), granted });

wrap(Navigator.prototype, "requestMediaKeySystemAccess", (call, _, [system]) => {
  const access = call();
  access.then(() => reportDrm(system, true), () => reportDrm(system, false));
  return access;
});

wrap(MediaCapabilities.prototype, "decodingInfo", (call, _, [configuration]) => {
  const info = call();
  const system = configuration?.keySystemConfiguration?.keySystem;
  if (system) info.then(({ supported }) => reportDrm(system, supported), () => {});
  return info;
});

// ---- Starting a video

// Scrolls to a video and plays it: one that is out of view presents no frames, and a slow file may never autoplay.
commands.play = (index, waitForConsent) => {
  const video = videos[index];
  if (waitForConsent && finders.consent()) return;
  video.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  if (!video.paused || video.ended) return;
  video.play().catch((error) => {
    if (error.name === "NotAllowedError") reportState(video, "refused", error.message);
  });
};

// Our player page calls this when its JavaScript player fails.
commands.playerFailed = (reason) => report("player", { error: clip(reason) });

// Where a page has no play button, the collector clicks on the largest paused video.
finders.video = () => {
  const candidates = videos.filter((video) => video.paused && !isPreview(video) && layoutArea(video));
  return candidates.sort((a, b) => layoutArea(b) - layoutArea(a))[0];
};

// ---- The tick

function hasChangedSinceReport(video) {
  const state = videoStates.get(video);
  return layoutArea(video) !== state.area || showsAd(video) !== state.ad;
}

function reportPage(controls) {
  const { width, height, scale } = visualViewport;
  report("page", {
    title: clip(document.title),
    url: clip(location.href, MAX_URL_CHARACTERS),
    viewport: [width, height].map((side) => Math.round(side * scale * devicePixelRatio)),
    zoom: scale,
    controls,
  });
}

function tick() {
  adoptAll();
  for (const video of videos) {
    if (hasSource(video) || hasChangedSinceReport(video)) reportState(video, "tick");
  }
  const controls = visibleControls();
  if (window === top) {
    reportPage(controls);
  } else if (controls.length) {
    report("controls", { controls });
  }
}
setInterval(tick, TICK_MS);
