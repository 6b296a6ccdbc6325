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
  const state = { id: bufferCount++, type, mediaSource, picker: new BoxPicker(), pending: null };
  buffers.set(buffer, state);
  buffer.addEventListener("update", () => buffer.updating || reportPending(buffer));
  // A player may drop its source at this event, before the video element has reported the error.
  buffer.addEventListener("error", () => report("bad_append", { source: sourceUrls.get(mediaSource) ?? "" }));
  return buffer;
});

// A few short runs of an append's bytes. They survive remuxing, so they show which download it came from.
const MARK_BYTES = 16;
const MARKS = 6;
function marksOf(bytes) {
  const marks = [];
  for (let index = 1; index <= MARKS; index++) {
    const at = Math.floor((bytes.length * index) / (MARKS + 1));
    const mark = bytes.subarray(at, at + MARK_BYTES);
    // Padding and tables repeat a few values, and would be found in any file.
    if (new Set(mark).size >= MARK_BYTES - 4) marks.push(base64(mark));
  }
  return marks;
}

// In sequence mode the offset is known only once the append is done. The player can go on before the
// `update` event comes, so whatever it does to the buffer next reports the append first.
function reportPending(buffer) {
  const state = buffers.get(buffer);
  if (!state?.pending) return;
  report("append", { ...state.pending, offset: buffer.timestampOffset });
  state.pending = null;
}

wrap(globalThis.SourceBuffer?.prototype, "appendBuffer", (call, buffer, [data]) => {
  if (!buffer.updating) reportPending(buffer);
  call();
  const state = buffers.get(buffer);
  if (!state) return;
  const bytes = ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);
  state.pending = {
    time: epoch(),
    source: sourceUrls.get(state.mediaSource) ?? "",
    buffer: state.id,
    type: clip(state.type),
    window_start: buffer.appendWindowStart,
    window_end: Number.isFinite(buffer.appendWindowEnd) ? buffer.appendWindowEnd : null,
    size: bytes.length,
    marks: marksOf(bytes),
    // Only MP4 has an index apart from its media; the other containers are sent whole.
    parts: /\/mp4/i.test(state.type) ? state.picker.feed(bytes) : [base64(bytes)],
  };
  // Bare audio has no times of its own: it goes where the offset stands before the append.
  if (buffer.mode === "segments" || /^audio\/(aac|mpeg)/i.test(state.type)) reportPending(buffer);
});

const offsetProperty = globalThis.SourceBuffer && Object.getOwnPropertyDescriptor(SourceBuffer.prototype, "timestampOffset");
if (offsetProperty) {
  wrap(offsetProperty, "set", (call, buffer) => {
    if (!buffer.updating) reportPending(buffer);
    call();
  });
  Object.defineProperty(SourceBuffer.prototype, "timestampOffset", offsetProperty);
}

// Both of these make the browser forget a box that it has only part of.
for (const name of ["abort", "changeType"]) {
  wrap(globalThis.SourceBuffer?.prototype, name, (call, buffer, [type]) => {
    call();
    reportPending(buffer);
    const state = buffers.get(buffer);
    if (state) Object.assign(state, { picker: new BoxPicker(), type: type ?? state.type });
  });
}
