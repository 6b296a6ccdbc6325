// Runs in every frame before the page's own scripts, and reports what its media elements do.
// It relies on the browser's interfaces alone, so it works with any player.
(() => {
  const binding = globalThis.__qoelabReport;
  if (!binding || globalThis.__qoelab) return;
  delete globalThis.__qoelabReport;

  const TICK_MS = 250;
  const MAX_INDEX_BYTES = 16 << 20;
  const EVENTS = [
    "loadstart", "loadedmetadata", "play", "playing", "waiting", "pause", "seeking", "seeked",
    "ratechange", "suspend", "ended", "emptied", "error", "encrypted",
  ];
  const stringify = JSON.stringify;
  const clock = performance.now.bind(performance);
  const epoch = (ms = clock()) => (performance.timeOrigin + ms) / 1000;
  // A title cut in the middle of an emoji is not valid Unicode, and the whole report would be refused.
  const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  const report = (kind, fields) => binding(stringify({ kind, time: epoch(), ...fields }, wellFormed));

  // Replaces a method with one that calls `around(callOriginal, thisValue, arguments)`.
  function wrap(owner, name, around) {
    if (!owner?.[name]) return;
    owner[name] = new Proxy(owner[name], {
      apply: (original, self, args) => around(() => Reflect.apply(original, self, args), self, args),
    });
  }

  // Media elements

  const videos = [];
  const pendingFrames = new Map();
  const roots = [document];

  function bufferedAhead(video) {
    const ranges = video.buffered;
    for (let i = 0; i < ranges.length; i++) {
      if (ranges.start(i) <= video.currentTime + 0.1 && video.currentTime <= ranges.end(i)) {
        return ranges.end(i) - video.currentTime;
      }
    }
    return 0;
  }

  function area(video) {
    const box = video.getBoundingClientRect();
    return video.checkVisibility({ visibilityProperty: true }) ? Math.round(box.width * box.height) : 0;
  }

  function reportState(video, type, error = video.error && `${video.error.message || "error " + video.error.code}`) {
    report("element", {
      element: videos.indexOf(video),
      type,
      source: video.currentSrc.slice(0, 8192),
      media_time: video.currentTime,
      duration: Number.isFinite(video.duration) ? video.duration : null,
      buffered: bufferedAhead(video),
      paused: video.paused,
      downloading: video.networkState === video.NETWORK_LOADING,
      rate: video.playbackRate,
      area: area(video),
      dropped: video.getVideoPlaybackQuality().droppedVideoFrames,
      error,
      frames: pendingFrames.get(video).splice(0),
    });
  }

  function watch(video) {
    if (!(video instanceof HTMLVideoElement) || pendingFrames.has(video)) return;
    videos.push(video);
    pendingFrames.set(video, []);
    const onEvent = (event) => {
      // A <source> child's error passes through here too, and is the only sign that it failed.
      if (event.target === video) reportState(video, event.type);
      else if (event.target instanceof HTMLSourceElement) reportState(video, "error", "no source could be loaded");
    };
    for (const type of EVENTS) video.addEventListener(type, onEvent, true);
    const onFrame = (_, frame) => {
      const { expectedDisplayTime, mediaTime, presentedFrames, width, height } = frame;
      pendingFrames.get(video).push([epoch(expectedDisplayTime), mediaTime, presentedFrames, width, height]);
      video.requestVideoFrameCallback(onFrame);
    };
    video.requestVideoFrameCallback(onFrame);
  }

  // Media events do not bubble, but they can be captured on their way down.
  const discover = (root) => {
    for (const type of ["loadstart", "play"]) root.addEventListener(type, (event) => watch(event.target), true);
  };
  discover(window);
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

  setInterval(() => {
    for (const root of roots) root.querySelectorAll("video").forEach(watch);
    for (const video of videos) if (video.isConnected || video.currentSrc) reportState(video, "tick");
    if (window === top) report("page", { title: document.title.slice(0, 500), viewport: [innerWidth, innerHeight] });
  }, TICK_MS);
  addEventListener("pagehide", () => videos.forEach((video) => reportState(video, "emptied")));

  // Media Source Extensions

  const sourceUrls = new WeakMap();
  const buffers = new WeakMap();
  let bufferCount = 0;

  const base64 = (bytes) => bytes.toBase64?.() ?? btoa(Array.from(bytes, (b) => String.fromCharCode(b)).join(""));

  // Picks the moov and moof boxes out of an MP4 byte stream, however it is split into appends.
  class BoxPicker {
    header = new Uint8Array(16);
    headerLength = 0;
    box = null;
    left = 0;

    feed(bytes) {
      const picked = [];
      for (let at = 0; at < bytes.length; ) {
        if (this.left === 0) {
          this.header[this.headerLength++] = bytes[at++];
          this.beginBox();
          continue;
        }
        const part = bytes.subarray(at, at + Math.min(this.left, bytes.length - at));
        this.box?.set(part, this.box.length - this.left);
        at += part.length;
        this.left -= part.length;
        if (this.left === 0 && this.box) picked.push(base64(this.box));
      }
      return picked;
    }

    beginBox() {
      const view = new DataView(this.header.buffer);
      const wide = view.getUint32(0) === 1;
      if (this.headerLength < (wide ? 16 : 8)) return;
      const size = wide ? Number(view.getBigUint64(8)) : view.getUint32(0);
      const type = String.fromCharCode(...this.header.subarray(4, 8));
      const wanted = (type === "moov" || type === "moof") && size > this.headerLength && size <= MAX_INDEX_BYTES;
      this.box = wanted ? new Uint8Array(size) : null;
      this.box?.set(this.header.subarray(0, this.headerLength));
      this.left = size < this.headerLength ? Infinity : size - this.headerLength;
      this.headerLength = 0;
    }
  }

  wrap(URL, "createObjectURL", (call, _, [object]) => {
    const url = call();
    if (object instanceof MediaSource) sourceUrls.set(object, url);
    return url;
  });

  const reportCodec = (type, supported) => {
    if (/^video\//i.test(type)) report("codec", { type: String(type).slice(0, 200), supported });
    return supported;
  };
  wrap(MediaSource, "isTypeSupported", (call, _, [type]) => reportCodec(type, call()));

  wrap(MediaSource.prototype, "addSourceBuffer", (call, mediaSource, [type]) => {
    let buffer;
    try {
      buffer = call();
    } catch (error) {
      if (error.name === "NotSupportedError") reportCodec(type, false);
      throw error;
    }
    reportCodec(type, true);
    const state = { id: bufferCount++, type, picker: new BoxPicker(), append: null };
    buffers.set(buffer, state);
    // In sequence mode the offset is only known once the append is done. Ours is the first listener,
    // so the player has not yet changed it.
    buffer.addEventListener("update", () => {
      if (!state.append) return;
      report("append", {
        ...state.append,
        source: sourceUrls.get(mediaSource) ?? "",
        buffer: state.id,
        type: String(state.type).slice(0, 200),
        offset: buffer.timestampOffset,
      });
      state.append = null;
    });
    return buffer;
  });

  wrap(SourceBuffer.prototype, "appendBuffer", (call, buffer, [data]) => {
    call();
    const state = buffers.get(buffer);
    if (!state) return;
    const bytes = ArrayBuffer.isView(data)
      ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
      : new Uint8Array(data);
    state.append = { time: epoch(), boxes: /\/mp4/i.test(state.type) ? state.picker.feed(bytes) : [] };
  });

  // Both of these make the browser forget a box that it has only part of.
  for (const name of ["abort", "changeType"]) {
    wrap(SourceBuffer.prototype, name, (call, buffer, [type]) => {
      call();
      const state = buffers.get(buffer);
      if (state) Object.assign(state, { picker: new BoxPicker(), append: null, type: type ?? state.type });
    });
  }

  Object.defineProperty(globalThis, "__qoelab", {
    value: {
      // A frame that is out of view presents nothing, and a slow file may never autoplay.
      play(index) {
        const video = videos[index];
        video.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
        if (!video.paused || video.ended) return;
        video.play().catch((error) => {
          if (error.name === "NotAllowedError") reportState(video, "refused", error.message);
        });
      },
      playerFailed: (reason) => report("player", { error: String(reason).slice(0, 500) }),
    },
  });
})();
