// Starts the chosen player with its default settings.
(async () => {
  const video = document.querySelector("video");
  const { player, source } = video.dataset;
  const failed = (reason) => globalThis.__qoelab?.playerFailed(reason);
  const players = {
    native() {
      video.src = source;
    },
    hlsjs() {
      const hls = new Hls();
      hls.on(Hls.Events.ERROR, (_, error) => error.fatal && failed(error.details));
      hls.loadSource(source);
      hls.attachMedia(video);
    },
    dashjs() {
      const dash = dashjs.MediaPlayer().create();
      dash.on(dashjs.MediaPlayer.events.ERROR, ({ error }) => failed(error.message));
      dash.initialize(video, source, true);
    },
    videojs() {
      const type = /\.mpd(\?|$)/i.test(source) ? "application/dash+xml" : "application/x-mpegURL";
      const instance = videojs(video, { children: ["mediaLoader"], sources: [{ src: source, type }] });
      instance.on("error", () => failed(instance.error().message));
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
    failed(error.message ?? error);
  }
})();
