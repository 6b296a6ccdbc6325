// Samples the brightness of each playing video once a second, to show a black or an unchanging picture.
// Uses `videos` and `videoStates` of elements.js. Only a few numbers leave the page, never a picture.
//
// It reads the decoder's own luma plane. Drawing on a canvas would convert the whole picture to RGB first.
const SAMPLE_INTERVAL_MS = 1000;
const SAMPLE_CHECK_MS = 250;
// A picture is compared only with one that lies this far away in the media, so that a stall is not "unchanging".
const MIN_SAMPLE_ADVANCE_S = 0.5;
// The picture is reduced to the mean of each cell of this grid, which averages the encoder's noise away.
const GRID_COLUMNS = 64;
const GRID_ROWS = 36;
// A larger picture is read at every second or third pixel, or more sparsely still.
const MAX_READ_ROWS = 540;
// The formats whose first plane is luma. The group is the bit depth, where that is not 8.
const LUMA_FORMAT = /^(?:NV12|I4\d\dA?(?:P(\d+))?)$/;
// This is saved now, since the page may replace it.
const NativeVideoFrame = globalThis.VideoFrame;
// For each video, its latest sample, and a buffer for its frames.
const pixelStates = new WeakMap();

// Returns the mean of each cell of the grid. `stride` is the distance from one row of `luma` to the next.
function cellMeans(luma, stride, width, height) {
  const step = Math.ceil(Math.min(width, height) / MAX_READ_ROWS);
  const means = new Float32Array(GRID_COLUMNS * GRID_ROWS);
  for (let row = 0; row < GRID_ROWS; row++) {
    const top = Math.floor((row * height) / GRID_ROWS);
    const bottom = Math.ceil(((row + 1) * height) / GRID_ROWS);
    for (let column = 0; column < GRID_COLUMNS; column++) {
      const left = Math.floor((column * width) / GRID_COLUMNS);
      const right = Math.ceil(((column + 1) * width) / GRID_COLUMNS);
      let sum = 0;
      for (let y = top; y < bottom; y += step) {
        const end = y * stride + right;
        for (let index = y * stride + left; index < end; index += step) sum += luma[index];
      }
      const count = Math.ceil((bottom - top) / step) * Math.ceil((right - left) / step);
      means[row * GRID_COLUMNS + column] = sum / count;
    }
  }
  return means;
}

// Returns the brightness of each cell of a frame, from 0 for black to 255 for white.
async function readCells(frame, state) {
  const format = LUMA_FORMAT.exec(frame.format);
  if (!format) throw new DOMException("the frame has no luma plane", "NotSupportedError");
  if (state.buffer?.byteLength !== frame.allocationSize()) state.buffer = new ArrayBuffer(frame.allocationSize());
  const [{ offset, stride }] = await frame.copyTo(state.buffer);
  const bits = Number(format[1] ?? 8);
  const Plane = bits > 8 ? Uint16Array : Uint8Array;
  const { width, height } = frame.visibleRect;
  const means = cellMeans(new Plane(state.buffer, offset), stride / Plane.BYTES_PER_ELEMENT, width, height);
  const [black, white] = frame.colorSpace.fullRange ? [0, 255] : [16, 235];
  return means.map((mean) => ((mean / 2 ** (bits - 8) - black) * 255) / (white - black));
}

// Sends a PixelsReport or a PixelsUnreadReport, whose fields reports.py explains.
async function samplePixels(video, state) {
  const fields = { element: videos.indexOf(video), time: epoch() };
  // The browser may give a black picture in place of a protected one.
  if (video.mediaKeys) return report("pixels_unread", { ...fields, reason: "drm" });
  let frame;
  try {
    frame = new NativeVideoFrame(video);
    const cells = await readCells(frame, state);
    const changes = state.cells && cells.map((level, index) => Math.abs(level - state.cells[index]));
    state.cells = cells;
    report("pixels", { ...fields, brightest: Math.max(...cells), change: changes ? Math.max(...changes) : null });
  } catch (error) {
    report("pixels_unread", { ...fields, reason: error.name === "SecurityError" ? "cross-origin" : "unsupported" });
  } finally {
    frame?.close();
  }
}

function isDueForSample(video, state) {
  const isPlaying = !video.paused && video.readyState > video.HAVE_CURRENT_DATA && video.played.length > 0;
  if (!isPlaying || !video.videoWidth || !videoStates.get(video).area || state.isBusy) return false;
  const hasWaited = pageClock() - state.sampledMs > SAMPLE_INTERVAL_MS - SAMPLE_CHECK_MS / 2;
  return hasWaited && Math.abs(video.currentTime - state.mediaTime) >= MIN_SAMPLE_ADVANCE_S;
}

setInterval(() => {
  for (const video of videos) {
    if (!pixelStates.has(video)) pixelStates.set(video, { sampledMs: -Infinity, mediaTime: -Infinity });
    const state = pixelStates.get(video);
    if (!isDueForSample(video, state)) continue;
    Object.assign(state, { sampledMs: pageClock(), mediaTime: video.currentTime, isBusy: true });
    samplePixels(video, state).finally(() => (state.isBusy = false));
  }
}, SAMPLE_CHECK_MS);
