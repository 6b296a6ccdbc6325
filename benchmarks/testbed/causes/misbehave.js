// Makes the stock player on this page misbehave as ?fault= says, ?at= seconds in and ?for= seconds long.
// The network and the server stay healthy.
(() => {
  const query = new URLSearchParams(location.search);
  const [fault, atMs, forMs] = [query.get("fault"), query.get("at") * 1000, query.get("for") * 1000];

  // Puts off the player's requests for the segments from this number on, as a player with a bug would.
  function holdRequests(firstNumber, holdMs) {
    let release = null;
    function held(url) {
      const number = Number(/segment-\d+-(\d+)/.exec(url)?.[1]);
      if (!(number >= firstNumber)) return Promise.resolve();
      release ??= new Promise((resolve) => setTimeout(resolve, holdMs));
      return release;
    }
    const { open, send } = XMLHttpRequest.prototype;
    XMLHttpRequest.prototype.open = function (method, url, ...rest) {
      this.address = url;
      return open.call(this, method, url, ...rest);
    };
    XMLHttpRequest.prototype.send = function (body) {
      held(this.address).then(() => this.readyState === XMLHttpRequest.OPENED && send.call(this, body));
    };
    const originalFetch = fetch;
    window.fetch = (request, options) => held(request.url ?? request).then(() => originalFetch(request, options));
  }

  function pauseForAWhile({ target: video }) {
    setTimeout(() => video.pause(), atMs);
    setTimeout(() => video.play(), atMs + forMs);
  }

  if (fault === "pause") addEventListener("playing", pauseForAWhile, { capture: true, once: true });
  if (fault === "late start") holdRequests(1, forMs);
  // Segments are 2 s long and count from 1.
  if (fault === "no requests") holdRequests(atMs / 2000 + 1, atMs + forMs);
})();
