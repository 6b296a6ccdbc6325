// Builds the page that ?layout= names: where the player is, and what stands between the viewer and the video.
// It uses the functions of players.js.
const add = (tag, properties, parent = document.body) => parent.appendChild(make(tag, properties));

// Only a real click counts, not one that a script dispatches.
function onRealClick(element, action) {
  element.onclick = (event) => {
    if (event.isTrusted) action();
  };
}

function button(textContent, action, parent) {
  const element = add("button", { textContent }, parent);
  onRealClick(element, () => {
    element.remove();
    action();
  });
}

// Starts the content, and notes that the viewer's wait begins now.
function startOnRequest(video) {
  note("click");
  return start(video);
}

function frame(host, layout) {
  query.set("layout", layout);
  add("iframe", { src: `//${host}:${location.port}/watch.html?${query}` });
}

// Plays the ad in the content's own element. It loops until it is skipped.
function skippableAd(video, then) {
  document.body.className = "ad-showing";
  Object.assign(video, { src: "clip.mp4", loop: true }).play();
  const skip = () => {
    document.body.className = "";
    video.loop = false;
    then();
  };
  setTimeout(() => button("Skip ad", skip), 1500);
}

// Plays the ad to its end in an element of its own, over the content.
function unskippableAd(then) {
  document.body.className = "ad-showing";
  const ad = add("video", { src: "clip.mp4", className: "over", autoplay: true });
  ad.onended = () => {
    document.body.className = "";
    ad.remove();
    then();
  };
}

const layouts = {
  plain: () => start(add("video")),
  framed: () => frame("a.localhost", "plain"),
  twiceFramed: () => frame("b.localhost", "framed"),
  framedClick: () => frame("a.localhost", "click"),
  shadow() {
    const root = add("div").attachShadow({ mode: "closed" });
    add("link", { rel: "stylesheet", href: "page.css" }, root).onload = () => start(add("video", {}, root));
  },
  belowFold() {
    add("div").style.height = "300vh";
    frame("a.localhost", "plain");
  },
  preview() {
    add("video", { src: "clip.mp4", className: "preview", autoplay: true, muted: true, loop: true });
    setTimeout(layouts.plain, 600);
  },
  entitlement() {
    const video = add("video", { autoplay: true });
    requestAnimationFrame(() => note("appeared"));
    fetch("/entitlement").finally(() => start(video));
  },
  click() {
    add("video", { src: "clip.mp4", className: "preview", autoplay: true, muted: true, loop: true });
    button("Play", () => {
      note("click");
      layouts.plain();
    });
  },
  clickOnVideo() {
    const video = add("video");
    onRealClick(video, () => startOnRequest(video));
  },
  skippable() {
    const video = add("video");
    button("Play", () => skippableAd(video, () => startOnRequest(video)));
  },
  unskippable() {
    const video = add("video");
    unskippableAd(() => startOnRequest(video).then(() => video.play()));
  },
  knownByAddress() {
    const video = add("video");
    const ad = add("video", { src: "clip.mp4?/preroll", className: "over", autoplay: true });
    ad.onended = () => {
      ad.remove();
      startOnRequest(video).then(() => video.play());
    };
  },
  unmarked() {
    const video = add("video", { src: "clip.mp4", autoplay: true });
    video.onended = () => {
      video.onended = null;
      startOnRequest(video);
    };
  },
  midRoll() {
    const video = add("video");
    duringPlayback(video, () => {
      video.pause();
      unskippableAd(() => video.play());
    });
    start(video);
  },
  midRollInPlace() {
    const video = add("video");
    const resume = (at) => () => Object.assign(video, { src: query.get("src"), currentTime: at }).play();
    duringPlayback(video, () => skippableAd(video, resume(video.currentTime)));
    start(video);
  },
  // Imitates a site's front page, with a consent dialog and a search box that leads to `results`.
  home() {
    const dialog = add("div", { id: "consent" });
    const answer = (choice) => {
      note(choice);
      dialog.remove();
    };
    button("Accept all", () => answer("accepted"), dialog);
    button("Reject all", () => answer("rejected"), dialog);
    add("a", { href: "/watch.html?src=missing.mp4", textContent: "Trending now" });
    const form = add("form", { action: "/watch.html" });
    add("input", { type: "hidden", name: "layout", value: "results" }, form);
    add("input", { type: "search", name: "q" }, form);
  },
  results() {
    const href = "/watch.html?layout=skippable&player=hlsjs&src=master.m3u8";
    setTimeout(() => {
      add("a", { href: "/watch.html?src=missing.mp4", textContent: "Something else" });
      add("a", { href, target: "_blank", textContent: `The ${query.get("q")}, in full` });
    }, 500);
  },
};
layouts[query.get("layout") ?? "plain"]();
