// Reports the licence challenges that the browser's DRM makes, and the keys that it gets for them.
// Uses `base64` of appends.js. A challenge only serves to recognise the request that carries it.

wrap(globalThis.MediaKeys?.prototype, "createSession", (call) => {
  const session = call();
  // These listeners come before the player's, so a challenge is reported before it is sent.
  session.addEventListener("message", ({ message }) => {
    report("challenge", { message: base64(new Uint8Array(message)) });
  });
  session.addEventListener("keystatuseschange", () => {
    report("keys", { statuses: [...session.keyStatuses.values()] });
  });
  return session;
});
