"""Checks `black_s` and `still_s` on scenes that are known, and times a sample: python -m benchmarks.pixels

The cost is the CPU time of the page's main thread while a video plays: with no samples, with the page
script's sampling code, and with drawing on a small canvas.
Give `scenes` or `cost` to run only that part.
"""

import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from benchmarks.testbed.run import start_measuring, wait_for_session
from benchmarks.testbed.scenes import scene_clip
from benchmarks.testbed.site import reply, site
from collector.recorder.browser.auto_attach import AutoAttacher
from collector.recorder.browser.chromium import BrowserOptions, launch
from collector.recorder.browser.devtools import DevTools, Message
from collector.recorder.browser.workspace import Workspace

_WATCH_S = 8
# Each case has its scenes with their seconds, a height, a bitrate in kbit/s and an encoder.
_CASES = (
    ((("moving", 2), ("black", 4), ("moving", 3)), 720, 2000, "libx264"),
    ((("moving", 2), ("still", 4), ("moving", 3)), 720, 2000, "libx264"),
    ((("still", 9),), 720, 300, "libx264"),
    ((("still", 9),), 360, 100, "libx264"),
    ((("still", 9),), 360, 300, "libvpx-vp9"),
    ((("slow pan", 9),), 720, 1000, "libx264"),
    ((("small motion", 9),), 720, 1000, "libx264"),
    ((("dark", 9),), 720, 1000, "libx264"),
    ((("brief faults", 9),), 360, 700, "libx264"),
)
_COST_SAMPLES = 10
# The sampling code's own timer is given no videos, so that only the calls here take samples.
_COST_PAGE = """<video id=v src=/video.mp4 muted></video><script>
const videos = [], epoch = () => 0, report = (kind) => { if (kind !== "pixels") throw new Error(kind); };
%s
const context = new OffscreenCanvas(GRID_COLUMNS, GRID_ROWS).getContext("2d", { willReadFrequently: true });
const state = {};
const methods = {
  none() {},
  qoelab: () => samplePixels(v, state),
  canvas() {
    context.drawImage(v, 0, 0, GRID_COLUMNS, GRID_ROWS);
    context.getImageData(0, 0, GRID_COLUMNS, GRID_ROWS);
  },
};
async function run(method, count) {
  v.load();
  await v.play();
  for (let done = 0; done < count; done++) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    await methods[method]();
  }
  return v.getVideoPlaybackQuality().droppedVideoFrames;
}
</script>"""


def _check_scenes() -> None:
    print("| scenes | stream | black: true, measured s | still: true, measured s |\n|---|---|---|---|")
    for scenes, height, kbps, codec in _CASES:
        with site(scene_clip(scenes, height, kbps, codec)) as served, tempfile.TemporaryDirectory() as folder:
            options = ("--seconds", str(_WATCH_S), "--display", "640x360")
            session = wait_for_session(start_measuring(Path(folder), f"{served.url}/video.mp4", *options))
        watched = [name for name, seconds in scenes for _ in range(seconds)][:_WATCH_S]
        results = [f"{watched.count(name)}, {session[f'{name}_s']}" for name in ("black", "still")]
        names = ", ".join(name for name, _ in scenes)
        print(f"| {names} | {height}p, {kbps} kbit/s, {codec} | {' | '.join(results)} |", flush=True)


def _time_samples() -> None:
    script = files("collector.recorder.page_script").joinpath("pixels.js").read_text()
    print("| stream | method | CPU, ms a second | dropped frames |\n|---|---|---|---|")
    for height, kbps in ((720, 2000), (1080, 4000)):
        with (
            site(scene_clip([("moving", _COST_SAMPLES + 2)], height, kbps)) as served,
            Workspace() as workspace,
            launch(workspace, BrowserOptions(640, 360), with_driver=False) as browser,
        ):
            served.routes["/page"] = reply(200, (_COST_PAGE % script).encode(), Content_Type="text/html")
            devtools = browser.devtools
            tab = AutoAttacher(devtools, lambda session_id, target_type: None).tab_session_id
            devtools.call("Page.navigate", tab, url=f"{served.url}/page")
            devtools.pump(2)
            devtools.call("Performance.enable", tab, timeDomain="threadTicks")
            for method in ("none", "qoelab", "canvas"):
                cpu_ms, dropped = _play_and_sample(devtools, tab, method)
                print(f"| {height}p | {method} | {cpu_ms:.1f} | {dropped} |", flush=True)


def _play_and_sample(devtools: DevTools, tab: str, method: str) -> tuple[float, int]:
    """Returns the CPU time of the page's main thread in each second of playing, and the frames dropped."""

    def cpu_s() -> float:
        metrics = devtools.call("Performance.getMetrics", tab)["metrics"]
        return float(next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime"))

    before_s = cpu_s()
    answers: list[Message | None] = []
    call = f"run('{method}', {_COST_SAMPLES})"
    devtools.send("Runtime.evaluate", tab, answers.append, expression=call, awaitPromise=True)
    devtools.pump_until(lambda: bool(answers), 3 * _COST_SAMPLES)
    if not answers or answers[0] is None or "exceptionDetails" in answers[0]:
        raise RuntimeError(f"the page did not finish sampling: {answers}")
    return (cpu_s() - before_s) * 1000 / _COST_SAMPLES, answers[0]["result"]["value"]


def main() -> None:
    """Prints a table for each part."""
    parts = sys.argv[1:] or ["scenes", "cost"]
    if "scenes" in parts:
        _check_scenes()
    if "cost" in parts:
        _time_samples()


if __name__ == "__main__":
    main()
