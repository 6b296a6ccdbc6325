// Plays ?src= with ?player=, as a site would. ?act= names something for the page to do meanwhile.
const query = new URLSearchParams(location.search);
const load = (src) => new Promise((onload) => document.head.append(Object.assign(document.createElement("script"), { src, onload })));

const players = {
  async native(video, src) {
    video.src = src;
  },
  async hlsjs(video, src) {
    await load("hlsjs.js");
    window.hls = new Hls({ startLevel: 0, testBandwidth: false });
    if (query.has("act")) hls.on(Hls.Events.MANIFEST_PARSED, () => (hls.loadLevel = 0));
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
  // A hand-written player that appends in pieces of an awkward size, on a timeline of its own.
  async pieces(video) {
    const source = new MediaSource();
    video.src = URL.createObjectURL(source);
    await new Promise((resolve) => (source.onsourceopen = resolve));
    const types = ['video/mp4; codecs="avc1.64001e"', 'audio/mp4; codecs="mp4a.40.2"'];
    video.onloadedmetadata = () => (video.currentTime = 100);
    source.duration = 120;
    types.map((type) => source.addSourceBuffer(type)).forEach(async (buffer, track) => {
      buffer.timestampOffset = 100;
      for (let number = 0; number <= 10; number++) {
        const data = await (await fetch(number ? `${track}-${number}.m4s` : `init-${track}.m4s`)).arrayBuffer();
        for (let at = 0, size = 5; at < data.byteLength; at += size, size = size * 7 + 1) {
          buffer.appendBuffer(new Uint8Array(data).subarray(at, at + size));
          await new Promise((resolve) => (buffer.onupdateend = resolve));
        }
      }
    });
  },
};

const acts = {
  seek: (video) => (video.currentTime = 12),
  pause(video) {
    video.pause();
    setTimeout(() => video.play(), 1500);
  },
  // Replaces everything that is buffered beyond the next segment.
  switch: () => (hls.nextLevel = 1),
  hang() {
    for (;;);
  },
};

async function start(video) {
  const act = acts[query.get("act")];
  if (act) video.addEventListener("playing", () => setTimeout(act, 2500, video), { once: true });
  await players[query.get("player") ?? "native"](video, query.get("src"));
}
