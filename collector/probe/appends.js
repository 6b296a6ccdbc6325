// What a player hands to Media Source Extensions.
const MAX_INDEX_BYTES = 16 << 20;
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

function reportCodec(type, supported) {
  if (/^video\//i.test(type)) report("codec", { type: clip(type), supported });
  return supported;
}
wrap(globalThis.MediaSource, "isTypeSupported", (call, _, [type]) => reportCodec(type, call()));

wrap(globalThis.MediaSource?.prototype, "addSourceBuffer", (call, mediaSource, [type]) => {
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
    const source = sourceUrls.get(mediaSource) ?? "";
    report("append", { source, buffer: state.id, type: clip(state.type), offset: buffer.timestampOffset, ...state.append });
    state.append = null;
  });
  return buffer;
});

wrap(globalThis.SourceBuffer?.prototype, "appendBuffer", (call, buffer, [data]) => {
  call();
  const state = buffers.get(buffer);
  if (!state) return;
  const bytes = ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);
  // Only MP4 has an index apart from its media; the other containers are sent whole.
  state.append = { time: epoch(), parts: /\/mp4/i.test(state.type) ? state.picker.feed(bytes) : [base64(bytes)] };
  // Bare audio has no times of its own: it goes where the offset stands before the append.
  if (/^audio\/(aac|mpeg)/i.test(state.type)) state.append.offset = buffer.timestampOffset;
});

// Both of these make the browser forget a box that it has only part of.
for (const name of ["abort", "changeType"]) {
  wrap(globalThis.SourceBuffer?.prototype, name, (call, buffer, [type]) => {
    call();
    const state = buffers.get(buffer);
    if (state) Object.assign(state, { picker: new BoxPicker(), append: null, type: type ?? state.type });
  });
}
