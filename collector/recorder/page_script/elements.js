// What video elements do: their events, their state four times a second, and every frame on screen.
const TICK_MS = 250;
const EVENTS = [
  "loadstart", "loadedmetadata", "play", "playing", "waiting", "pause", "seeking", "seeked",
  "ratechange", "ended", "emptied", "error", "encrypted",
];
const videos = [];
const states = new Map();

function buffering({ buffered, currentTime }) {
  const ranges = Array.from({ length: buffered.length }, (_, i) => [buffered.start(i), buffered.end(i)]);
  const here = ranges.findLast(([start, end]) => start <= currentTime + 0.1 && currentTime <= end);
  return {
    buffered: here ? here[1] - currentTime : 0,
    next_buffered: ranges.find(([start]) => start > currentTime + 0.1)?.[0] ?? null,
  };
}

const hasSource = (video) => Boolean(video.currentSrc || video.srcObject);

function reportState(video, type, error = video.error && (video.error.message || `error ${video.error.code}`)) {
  const state = states.get(video);
  state.area = area(video);
  state.insideAd = insideAd(video);
  state.ad = showsAd(video);
  if (state.area) state.appeared ??= epoch();
  report("element", {
    element: videos.indexOf(video),
    type,
    source: hasSource(video) ? clip(video.currentSrc, 8192) : null,
    media_time: video.currentTime,
    duration: Number.isFinite(video.duration) ? video.duration : null,
    has_metadata: video.readyState > video.HAVE_NOTHING,
    ...buffering(video),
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

function watch(video) {
  if (!(video instanceof HTMLVideoElement) || states.has(video)) return;
  const state = { frames: [], area: 0, appeared: null, insideAd: false, ad: false };
  videos.push(video);
  states.set(video, state);
  const onEvent = (event) => {
    // A <source> child's error passes through here too, and is the only sign that it failed.
    if (event.type === "ended") setTimeout(tick); // the page's own handler may now take an ad away
    if (event.type === "play" || event.type === "pause") uncoverOtherVideos();
    if (event.target === video) reportState(video, event.type);
    else if (event.target instanceof HTMLSourceElement) reportState(video, "error", "no source could be loaded");
  };
  for (const type of EVENTS) video.addEventListener(type, onEvent, true);
  const onFrame = (_, { expectedDisplayTime, mediaTime, presentedFrames, width, height }) => {
    // A frame has its coded size, even where the file says that it is shown on its side.
    const rotated = (width - height) * (video.videoWidth - video.videoHeight) < 0;
    const size = rotated ? [height, width] : [width, height];
    state.frames.push([epoch(expectedDisplayTime), mediaTime, presentedFrames, ...size]);
    if (state.frames.length === 2) appearances.disconnect();
    if (insideAd(video) !== state.insideAd) reportState(video, "tick");
    video.requestVideoFrameCallback(onFrame);
  };
  video.requestVideoFrameCallback(onFrame);
}

// For an element that may have begun before we found it.
commands.adopt = (video) => {
  if (!(video instanceof HTMLVideoElement) || states.has(video)) return;
  watch(video);
  if (!roots.includes(video.getRootNode())) roots.push(video.getRootNode());
  if (hasSource(video)) reportState(video, !video.paused && video.readyState > video.HAVE_CURRENT_DATA ? "playing" : "tick");
};

// Start-up counts from when a player appears, so until a video plays, that is timed more finely than by the tick.
let lookingForVideos = false;
const appearances = new MutationObserver(() => {
  if (lookingForVideos) return;
  lookingForVideos = true;
  requestAnimationFrame(() => {
    lookingForVideos = false;
    adoptAll();
    for (const video of videos) if (!states.get(video).appeared && area(video)) reportState(video, "tick");
  });
});

function adoptAll() {
  for (const root of roots) root.querySelectorAll("video").forEach(commands.adopt);
}

function discover(root, eventTarget = root) {
  // Media events do not bubble, but they can be captured on their way down.
  eventTarget.addEventListener("loadstart", (event) => watch(event.target), true);
  if (!videos.some((video) => video.played.length)) appearances.observe(root, { childList: true, subtree: true });
}
discover(document, window);
wrap(Element.prototype, "attachShadow", (call) => {
  const root = call();
  roots.push(root);
  discover(root);
  return root;
});
wrap(Document.prototype, "createElement", (call) => {
  const element = call();
  watch(element);
  return element;
});

wrap(Navigator.prototype, "requestMediaKeySystemAccess", (call, _, [system]) => {
  const access = call();
  const tell = (granted) => () => report("drm", { system: clip(system), granted });
  access.then(tell(true), tell(false));
  return access;
});

wrap(MediaCapabilities.prototype, "decodingInfo", (call, _, [configuration]) => {
  const info = call();
  const system = configuration?.keySystemConfiguration?.keySystem;
  if (system) info.then(({ supported }) => report("drm", { system: clip(system), granted: supported }), () => {});
  return info;
});

// A frame that is out of view presents nothing, and a slow file may never autoplay.
commands.play = (index, afterConsent) => {
  const video = videos[index];
  if (afterConsent && finders.consent()) return;
  video.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  if (!video.paused || video.ended) return;
  video.play().catch((error) => error.name === "NotAllowedError" && reportState(video, "refused", error.message));
};
commands.playerFailed = (reason) => report("player", { error: clip(reason) });

const isPreview = (video) => video.muted && video.loop;
finders.video = () => videos.filter((video) => video.paused && !isPreview(video) && area(video)).sort((a, b) => area(b) - area(a))[0];

const hasChanged = (video) => area(video) !== states.get(video).area || showsAd(video) !== states.get(video).ad;

function tick() {
  adoptAll();
  for (const video of videos) if (hasSource(video) || hasChanged(video)) reportState(video, "tick");
  const controls = visibleControls();
  if (window === top) {
    const viewport = [visualViewport.width, visualViewport.height].map((side) => Math.round(side * visualViewport.scale * devicePixelRatio));
    report("page", { title: clip(document.title), url: clip(location.href, 8192), viewport, zoom: visualViewport.scale, controls });
  } else if (controls.length) {
    report("controls", { controls });
  }
}
setInterval(tick, TICK_MS);
