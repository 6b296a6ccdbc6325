// Feeds a MediaSource as a hand-written player would, in pieces of awkward sizes.
// `offset` shifts the timestamps, `leaveOut` is the number of a segment to skip, and `get` fetches a file.
async function feed(source, { offset = 0, leaveOut, get = async (file) => (await fetch(file)).arrayBuffer() }) {
  await new Promise((resolve) => source.addEventListener("sourceopen", resolve));
  source.duration = offset + 20;
  const types = ['video/mp4; codecs="avc1.64001e"', 'audio/mp4; codecs="mp4a.40.2"'];
  types.map((type) => source.addSourceBuffer(type)).forEach(async (buffer, track) => {
    buffer.timestampOffset = offset;
    for (let number = 0; number <= 10; number++) {
      if (number === leaveOut) continue;
      const file = number === 0 ? `init-${track}.m4s` : `${track}-${number}.m4s`;
      const data = new Uint8Array(await get(file));
      for (let at = 0, size = 5; at < data.length; at += size, size = size * 7 + 1) {
        buffer.appendBuffer(data.subarray(at, at + size));
        await new Promise((resolve) => (buffer.onupdateend = resolve));
      }
    }
  });
}
