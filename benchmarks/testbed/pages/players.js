// Plays ?src= with ?player=, as a site would. ?act= names something for the page to do meanwhile.
const query = new URLSearchParams(location.search);
const make = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);
const load = (src) => new Promise((onload) => document.head.append(make("script", { src, onload })));
// Tells the server that something happened now; see `Site.notes`.
const note = (what) => (new Image().src = `/note?${what}=${Date.now()}`);

function onFirstPlaying(video, action) {
  video.addEventListener("playing", action, { once: true });
}

// Runs `action` 2.5 s into the playback.
function duringPlayback(video, action) {
  onFirstPlaying(video, () => setTimeout(action, 2500));
}

async function handWritten(video, options) {
  await load("feed.js");
  const source = new MediaSource();
  video.src = URL.createObjectURL(source);
  feed(source, options);
}

const players = {
  native: (video, src) => Object.assign(video, { preload: "auto", crossOrigin: "anonymous", src }),
  async hlsjs(video, src) {
    await load("hlsjs.js");
    window.hls = new Hls({ startLevel: 0, testBandwidth: false });
    if (query.has("act")) hls.on(Hls.Events.MANIFEST_PARSED, () => (hls.loadLevel = 0));
    hls.loadSource(src);
    hls.attachMedia(video);
  },
  // Stops fetching for 8 s, with little in its buffer.
  async dawdling(video, src) {
    await load("hlsjs.js");
    const hls = new Hls({ maxBufferLength: 2, maxMaxBufferLength: 2 });
    onFirstPlaying(video, () => {
      hls.stopLoad();
      setTimeout(() => hls.startLoad(), 8000);
    });
    hls.loadSource(src);
    hls.attachMedia(video);
  },
  async dashjs(video, src) {
    await load("dashjs.js");
    dashjs.MediaPlayer().create().initialize(video, src, true);
  },
  async shaka(video, src) {
    await load("shaka.js");
    const player = new shaka.Player();
    await player.attach(video);
    await player.load(src);
  },
  async videojs(video, src) {
    await load("videojs.js");
    video.className = "video-js";
    videojs(video, { autoplay: true, children: ["mediaLoader"], sources: [{ src, type: "application/x-mpegURL" }] });
  },
  // Plays a timeline that begins at 100 s.
  pieces(video) {
    video.onloadedmetadata = () => (video.currentTime = 100);
    return handWritten(video, { offset: 100 });
  },
  // Leaves out the segment from 2 s to 4 s, and jumps over the gap.
  hole(video) {
    video.onwaiting = () => {
      if (video.currentTime > 1 && video.currentTime < 4) setTimeout(() => (video.currentTime = 4.05), 50);
    };
    return handWritten(video, { leaveOut: 2 });
  },
  workerFetch(video) {
    const worker = new Worker("worker.js");
    const waiting = {};
    worker.onmessage = ({ data }) => waiting[data.file](data.bytes);
    const get = (file) =>
      new Promise((resolve) => {
        waiting[file] = resolve;
        worker.postMessage({ file });
      });
    return handWritten(video, { get });
  },
  workerSource(video) {
    const worker = new Worker("worker.js");
    worker.onmessage = ({ data }) => (video.srcObject = data);
    worker.postMessage({});
  },
};

const acts = {
  seek: (video) => (video.currentTime = 12),
  pause(video) {
    video.pause();
    setTimeout(() => video.play(), 1500);
  },
  // The segment there is withheld.
  seekAhead: (video) => (video.currentTime = 18.5),
  rebuild(video) {
    const startPosition = video.currentTime;
    hls.destroy();
    const fresh = make("video", { autoplay: true });
    video.replaceWith(fresh);
    setTimeout(() => {
      window.hls = new Hls({ startPosition });
      hls.loadSource(query.get("src"));
      hls.attachMedia(fresh);
    }, 1000);
  },
  stop: (video) => video.pause(),
  // Replaces everything that is buffered beyond the next segment.
  switch: () => (hls.nextLevel = 1),
  giveUp: () => hls.destroy(),
  leave: () => (location = "about:blank"),
  hang() {
    for (;;);
  },
};

// Starts the chosen player in `video`.
async function start(video) {
  const act = acts[query.get("act")];
  if (act) duringPlayback(video, () => act(video));
  requestAnimationFrame(() => note("appeared"));
  // These events are all that a naive listener would know.
  for (const type of ["waiting", "playing"]) video.addEventListener(type, () => note(type));
  await players[query.get("player") ?? "native"](video, query.get("src"));
}
