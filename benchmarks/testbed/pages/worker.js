// Fetches for the page; or, asked for a source, runs all of MSE here.
importScripts("feed.js");
onmessage = async ({ data }) => {
  if (data.file) return postMessage({ file: data.file, bytes: await (await fetch(data.file)).arrayBuffer() });
  const source = new MediaSource();
  postMessage(source.handle, [source.handle]);
  feed(source, {});
};
