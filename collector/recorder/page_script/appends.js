// Reports what a player hands to Media Source Extensions. Uses channel.js and frame_headers.js.
const MAX_INDEX_BOX_BYTES = 16 * 1024 * 1024;
// The `blob:` address of each MediaSource, which is what ties it to a video element.
const sourceUrls = new WeakMap();
// What we know of each SourceBuffer. Its `pending` is an append that has not been reported yet.
const bufferStates = new WeakMap();
let bufferCount = 0;

function base64(bytes) {
  if (bytes.toBase64) return bytes.toBase64();
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

// Picks the index boxes (moov, prft and moof) out of an MP4 byte stream, however it is split into appends.
// A box starts with a 32-bit size and a four-letter type. A size of 1 means that a 64-bit size follows.
class IndexBoxReader {
  header = new Uint8Array(16);
  headerLength = 0;
  // The copy of the current box, or null if that box is skipped.
  box = null;
  // The bytes that the current box still lacks, or 0 while a header is being read.
  remaining = 0;
  // The type of the current box, and the number of bytes in all earlier calls of `feed`.
  type = "";
  fed = 0;

  constructor(frameHeaders) {
    this.frameHeaders = frameHeaders;
  }

  // Returns, in base64, the index boxes that these bytes complete, and boxes of the frames' headers.
  feed(bytes) {
    const boxes = [];
    let position = 0;
    while (position < bytes.length) {
      if (this.remaining === 0) {
        this.header[this.headerLength++] = bytes[position++];
        this.beginBoxIfHeaderIsComplete();
        continue;
      }
      const part = bytes.subarray(position, Math.min(position + this.remaining, bytes.length));
      this.box?.set(part, this.box.length - this.remaining);
      const frameHeaders = this.type === "mdat" && this.frameHeaders.readMedia(part, this.fed + position);
      if (frameHeaders) boxes.push(base64(frameHeaders));
      position += part.length;
      this.remaining -= part.length;
      if (this.remaining === 0 && this.box) {
        boxes.push(base64(this.box));
        this.frameHeaders.readIndex(this.box, this.fed + position - this.box.length);
      }
    }
    this.fed += bytes.length;
    return boxes;
  }

  beginBoxIfHeaderIsComplete() {
    const view = new DataView(this.header.buffer);
    const has64BitSize = view.getUint32(0) === 1;
    if (this.headerLength < (has64BitSize ? 16 : 8)) return;
    const size = has64BitSize ? Number(view.getBigUint64(8)) : view.getUint32(0);
    this.type = String.fromCharCode(...this.header.subarray(4, 8));
    const isIndex = ["moov", "prft", "moof"].includes(this.type);
    const isKept = isIndex && size > this.headerLength && size <= MAX_INDEX_BOX_BYTES;
    this.box = isKept ? new Uint8Array(size) : null;
    this.box?.set(this.header.subarray(0, this.headerLength));
    // A size of 0 means "to the end of the stream". Any other size below the header's is treated alike.
    this.remaining = size < this.headerLength ? Infinity : size - this.headerLength;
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
}

wrap(globalThis.MediaSource, "isTypeSupported", (call, _, [type]) => {
  const supported = call();
  reportCodec(type, supported);
  return supported;
});

wrap(globalThis.MediaSource?.prototype, "addSourceBuffer", (call, mediaSource, [type]) => {
  let buffer;
  try {
    buffer = call();
  } catch (error) {
    if (error.name === "NotSupportedError") reportCodec(type, false);
    throw error;
  }
  reportCodec(type, true);
  const indexReader = new IndexBoxReader(new FrameHeaderReader());
  const state = { id: bufferCount++, type, mediaSource, indexReader, pending: null };
  bufferStates.set(buffer, state);
  buffer.addEventListener("update", () => {
    if (!buffer.updating) reportPending(buffer);
  });
  // A player may drop its source at this event, before the video element has reported the error.
  buffer.addEventListener("error", () => report("bad_append", { source: sourceUrls.get(mediaSource) ?? "" }));
  return buffer;
});

const MARK_COUNT = 6;
const MARK_BYTES = 16;
// A mark needs this many different byte values. Padding and tables repeat a few, and would match any file.
const MIN_DISTINCT_MARK_BYTES = 12;

// Returns an append's "marks": a few short runs of its bytes. They survive remuxing, so they identify the
// download that the append came from.
function marksOf(bytes) {
  const marks = [];
  for (let number = 1; number <= MARK_COUNT; number++) {
    const start = Math.floor((bytes.length * number) / (MARK_COUNT + 1));
    const mark = bytes.subarray(start, start + MARK_BYTES);
    if (new Set(mark).size >= MIN_DISTINCT_MARK_BYTES) marks.push(base64(mark));
  }
  return marks;
}

// Reports the buffer's latest append, unless that has been done.
// In sequence mode the timestamp offset is known only once the append is done. The player may use the buffer
// again before the `update` event fires, so each wrapped method of the buffer also calls this function.
function reportPending(buffer) {
  const state = bufferStates.get(buffer);
  if (!state?.pending) return;
  report("append", { ...state.pending, offset: buffer.timestampOffset });
  state.pending = null;
}

wrap(globalThis.SourceBuffer?.prototype, "appendBuffer", (call, buffer, [data]) => {
  if (!buffer.updating) reportPending(buffer);
  call();
  const state = bufferStates.get(buffer);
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
    parts: /\/mp4/i.test(state.type) ? state.indexReader.feed(bytes) : [base64(bytes)],
  };
  // Raw AAC or MP3 has no timestamps. It starts at the offset from before the append, so it is reported now.
  const isBareAudio = /^audio\/(aac|mpeg)/i.test(state.type);
  if (buffer.mode === "segments" || isBareAudio) reportPending(buffer);
});

// A pending append must be reported with the offset that it had, before the player sets another.
const offsetProperty =
  globalThis.SourceBuffer && Object.getOwnPropertyDescriptor(SourceBuffer.prototype, "timestampOffset");
if (offsetProperty) {
  wrap(offsetProperty, "set", (call, buffer) => {
    if (!buffer.updating) reportPending(buffer);
    call();
  });
  Object.defineProperty(SourceBuffer.prototype, "timestampOffset", offsetProperty);
}

// Both methods make the browser discard a partly appended box, so our reader is reset too.
// The latest moov box stays in force.
for (const name of ["abort", "changeType"]) {
  wrap(globalThis.SourceBuffer?.prototype, name, (call, buffer, [type]) => {
    call();
    reportPending(buffer);
    const state = bufferStates.get(buffer);
    if (!state) return;
    state.indexReader = new IndexBoxReader(state.indexReader.frameHeaders.withoutFragment());
    state.type = type ?? state.type;
  });
}
