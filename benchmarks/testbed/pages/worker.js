// Fetches the file that the page names. If it names none, runs all of MSE here and sends back the source's handle.
importScripts("feed.js");
onmessage = async ({ data }) => {
  if (data.file) return postMessage({ file: data.file, bytes: await (await fetch(data.file)).arrayBuffer() });
  const source = new MediaSource();
  postMessage(source.handle, [source.handle]);
  feed(source, {});
};
