// Starts the player that player.html names, with its default settings.
// `role` says what `source` is: "hls", "dash", or "media" for a plain file.
(async () => {
  const video = document.querySelector("video");
  const { player, role, source } = video.dataset;
  // `__qoelab` belongs to the page script, which passes the error on to the collector.
  const reportFailure = (reason) => globalThis.__qoelab?.playerFailed(reason);
  const players = {
    native() {
      // The browser's own HLS player needs CORS to load segments from other hosts. A plain file does not.
      if (role === "hls") {
        video.crossOrigin = "anonymous";
        video.onerror = () => {
          if (video.readyState > video.HAVE_NOTHING) return;
          // Nothing has loaded, so try once more without CORS.
          video.onerror = null;
          video.crossOrigin = null;
          video.src = source;
        };
      }
      video.src = source;
    },
    hlsjs() {
      const hls = new Hls();
      hls.on(Hls.Events.ERROR, (_, error) => {
        if (error.fatal) reportFailure(error.details);
      });
      hls.loadSource(source);
      hls.attachMedia(video);
    },
    dashjs() {
      const dash = dashjs.MediaPlayer().create();
      dash.on(dashjs.MediaPlayer.events.ERROR, ({ error }) => reportFailure(error.message));
      dash.initialize(video, source, true);
    },
    videojs() {
      const type = { dash: "application/dash+xml", hls: "application/x-mpegURL", media: "video/mp4" }[role];
      // With only this child, video.js loads the media and draws no controls.
      const instance = videojs(video, { children: ["mediaLoader"], sources: [{ src: source, type }] });
      instance.on("error", () => reportFailure(instance.error().message));
    },
    async shaka() {
      shaka.polyfill.installAll();
      const instance = new shaka.Player();
      await instance.attach(video);
      await instance.load(source);
    },
  };
  try {
    await players[player]();
  } catch (error) {
    reportFailure(error.message ?? error);
  }
})();
