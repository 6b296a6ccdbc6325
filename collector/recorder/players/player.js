// Starts the chosen player with its default settings.
(async () => {
  const video = document.querySelector("video");
  const { player, role, source } = video.dataset;
  const failed = (reason) => globalThis.__qoelab?.playerFailed(reason);
  const players = {
    native() {
      // The browser's HLS takes segments from other hosts only by CORS, which a plain file does not need.
      if (role === "hls") {
        video.crossOrigin = "anonymous";
        video.onerror = () => video.readyState || Object.assign(video, { onerror: null, crossOrigin: null, src: source });
      }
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
      const type = { dash: "application/dash+xml", hls: "application/x-mpegURL", media: "video/mp4" }[role];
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
