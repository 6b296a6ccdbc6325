// Copies the headers of video frames out of an MP4 byte stream, so that the collector can read their quantiser
// while the media itself stays in the page. collector/media/mp4/excerpts.py describes the box that they go in.

// collector/media/qp needs this much of a frame or slice, and of a parameter set or the encoder's settings.
const HEAD_BYTES = 128;
const SETTINGS_BYTES = 2048;
// These limits bound the work that corrupt media can cause.
const MAX_FRAGMENT_SAMPLES = 100_000;
const MAX_SAMPLE_BYTES = 32 * 1024 * 1024;
const MAX_SAMPLE_PARTS = 256;

function readUint(bytes, start, length) {
  let value = 0;
  for (let at = start; at < start + length; at++) value = value * 256 + (bytes[at] ?? 0);
  return value;
}

const boxType = (bytes, start) => String.fromCharCode(...bytes.subarray(start, start + 4));

// Returns the content of every box along a path of types.
function findBoxes(bytes, type, ...path) {
  const found = [];
  for (let start = 0; start + 8 <= bytes.length; ) {
    const headerSize = readUint(bytes, start, 4) === 1 ? 16 : 8;
    const size = headerSize === 16 ? readUint(bytes, start + 8, 8) : readUint(bytes, start, 4);
    if (size < headerSize) break;
    if (boxType(bytes, start + 4) === type) found.push(bytes.subarray(start + headerSize, start + size));
    start += size;
  }
  return path.length ? found.flatMap((content) => findBoxes(content, ...path)) : found;
}

// Each of the next three functions yields the start and the end of every header in a sample.

// H.264 and H.265 have units, each after its length.
function* nalHeaders(sample, lengthBytes, holdsSettings) {
  for (let start = 0; start < sample.length; ) {
    const length = readUint(sample, start, lengthBytes);
    const kept = holdsSettings(sample[start + lengthBytes]) ? SETTINGS_BYTES : HEAD_BYTES;
    yield [start, start + lengthBytes + Math.min(length, kept)];
    start += lengthBytes + length;
  }
}

// VP9 has one frame, or else several and then an index of their sizes, whose last byte describes it.
function* vp9Headers(sample) {
  const marker = sample.at(-1);
  const sizeBytes = ((marker >> 3) & 3) + 1;
  const indexStart = sample.length - 2 - ((marker & 7) + 1) * sizeBytes;
  yield [0, HEAD_BYTES];
  if (marker >> 5 !== 0b110 || indexStart < 0) return yield [sample.length - 1, sample.length];
  for (let at = indexStart + 1, start = 0; at < sample.length - 1 - sizeBytes; at += sizeBytes) {
    start += readUint(sample.slice(at, at + sizeBytes).reverse(), 0, sizeBytes);
    if (start < indexStart) yield [start, start + HEAD_BYTES];
  }
  yield [indexStart, sample.length];
}

// AV1 has units, each with flags, perhaps an extension byte, and perhaps a size in groups of seven bits.
function* av1Headers(sample) {
  for (let start = 0; start < sample.length; ) {
    yield [start, start + HEAD_BYTES];
    if (!(sample[start] & 0x02)) return;
    let at = start + (sample[start] & 0x04 ? 2 : 1);
    let size = 0;
    for (let shift = 0; shift < 56; shift += 7) {
      size += (sample[at] & 0x7f) * 2 ** shift;
      if (!(sample[at++] & 0x80)) break;
    }
    start = at + size;
  }
}

// Returns the function that finds headers, or null for a sample description that is encrypted or unknown.
function headerFinder(stsd) {
  const type = boxType(stsd, 12);
  if (type === "encv") return null;
  if (type === "vp09") return vp9Headers;
  if (type === "av01") return av1Headers;
  const children = stsd.subarray(94); // They follow the fixed fields of the box and of its first entry.
  const [avcC] = findBoxes(children, "avcC");
  const [hvcC] = findBoxes(children, "hvcC");
  if (avcC) return (sample) => nalHeaders(sample, (avcC[4] & 3) + 1, (byte) => [6, 7, 8].includes(byte & 31));
  if (hvcC) return (sample) => nalHeaders(sample, (hvcC[21] & 3) + 1, (byte) => [33, 34].includes(byte >> 1));
  return null;
}

// Returns what a moov box says of its first video track, or null if that has no headers that we can find.
function readVideoTrack(moov) {
  const isVideo = (trak) => findBoxes(trak, "mdia", "hdlr").some((hdlr) => boxType(hdlr, 8) === "vide");
  const trak = findBoxes(moov, "trak").find(isVideo);
  if (!trak) return null;
  const [tkhd] = findBoxes(trak, "tkhd");
  const [stsd] = findBoxes(trak, "mdia", "minf", "stbl", "stsd");
  const findHeaders = tkhd && stsd && headerFinder(stsd);
  if (!findHeaders) return null;
  const id = readUint(tkhd, tkhd[0] ? 20 : 12, 4);
  const trex = findBoxes(moov, "mvex", "trex").find((box) => readUint(box, 4, 4) === id);
  return { id, findHeaders, sampleSize: trex ? readUint(trex, 16, 4) : 0 };
}

// Returns the start in the stream and the size of each of the track's samples in a fragment.
function readSampleRanges(moof, moofStart, track) {
  const ranges = [];
  // A flag says whether a box has a field. This gives the bytes that 32-bit fields take.
  const bytesOf = (flags, ...fields) => 4 * fields.filter((field) => flags & field).length;
  for (const traf of findBoxes(moof, "traf")) {
    const [tfhd] = findBoxes(traf, "tfhd");
    if (!tfhd || readUint(tfhd, 4, 4) !== track.id) continue;
    // Media Source Extensions forbid a base offset, so only a description's index and a duration come first.
    const defaults = readUint(tfhd, 0, 4);
    const defaultSize = defaults & 0x10 ? readUint(tfhd, 8 + bytesOf(defaults, 0x02, 0x08), 4) : track.sampleSize;
    let start = moofStart;
    for (const trun of findBoxes(traf, "trun")) {
      const flags = readUint(trun, 0, 4);
      const count = Math.min(readUint(trun, 4, 4), MAX_FRAGMENT_SAMPLES - ranges.length);
      const firstSize = 8 + bytesOf(flags, 0x01, 0x04, 0x100);
      const rowBytes = bytesOf(flags, 0x100, 0x200, 0x400, 0x800);
      if (flags & 0x01) start = moofStart + readUint(trun, 8, 4);
      for (let row = 0; row < count; row++) {
        const size = flags & 0x200 ? readUint(trun, firstSize + row * rowBytes, 4) : defaultSize;
        ranges.push([start, size]);
        start += size;
      }
    }
  }
  return ranges;
}

// Follows one source buffer's video track. Positions count the bytes that were appended before.
class FrameHeaderReader {
  // The samples of the latest fragment, and the number of the first that has not been read.
  ranges = [];
  next = 0;
  // The copy of that sample, if an append ended inside it.
  partial = null;

  constructor(track = null) {
    this.track = track;
  }

  withoutFragment() {
    return new FrameHeaderReader(this.track);
  }

  // Takes a whole index box, which begins at `position`.
  readIndex(box, position) {
    const [moov] = findBoxes(box, "moov");
    const [moof] = findBoxes(box, "moof");
    if (moov) this.track = readVideoTrack(moov);
    this.ranges = moof && this.track ? readSampleRanges(moof, position, this.track) : [];
    this.next = 0;
    this.partial = null;
  }

  // Takes media data, and returns a box with the headers of the samples that it completes, or null.
  readMedia(bytes, position) {
    const records = [];
    for (; this.next < this.ranges.length; this.next++) {
      const [start, size] = this.ranges[this.next];
      if (start >= position + bytes.length) break;
      const lacksItsStart = start < position && !this.partial;
      if (lacksItsStart || size === 0 || size > MAX_SAMPLE_BYTES) continue;
      let sample = bytes.subarray(Math.max(start - position, 0), Math.max(start + size - position, 0));
      if (sample.length < size) {
        this.partial ??= new Uint8Array(size);
        this.partial.set(sample, Math.min(Math.max(position - start, 0), size));
        if (start + size > position + bytes.length) break;
        [sample, this.partial] = [this.partial, null];
      }
      let count = 0;
      for (const [from, to] of this.track.findHeaders(sample)) {
        records.push([this.next, from, sample.subarray(from, to)]);
        if (++count === MAX_SAMPLE_PARTS) break;
      }
    }
    return records.length ? frameHeaderBox(records) : null;
  }
}

function frameHeaderBox(records) {
  const box = new Uint8Array(records.reduce((size, [, , header]) => size + 10 + header.length, 8));
  const view = new DataView(box.buffer);
  view.setUint32(0, box.length);
  view.setUint32(4, 0x71686472); // "qhdr"
  let at = 8;
  for (const [sampleNumber, start, header] of records) {
    view.setUint32(at, sampleNumber);
    view.setUint32(at + 4, start);
    view.setUint16(at + 8, header.length);
    box.set(header, at + 10);
    at += 10 + header.length;
  }
  return box;
}
