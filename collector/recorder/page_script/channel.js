// Opens the channel to the collector, and defines the helpers that the page script's other files use.
//
// script.py joins the files into one function, so they share a scope. Its parameter `recipe` holds the
// selectors. It runs in every frame and worker before the page's own scripts, and relies on the browser's
// interfaces alone, so it works with any player.

// The collector has installed this function through DevTools. It is hidden from the page once we hold it.
const binding = globalThis.__qoelabReport;
if (!binding || globalThis.__qoelab) return;
delete globalThis.__qoelabReport;

// The other files add the functions that the collector calls, as `__qoelab.NAME(...)`.
const commands = {};
Object.defineProperty(globalThis, "__qoelab", { value: commands });

// These two are saved now, since the page may replace them.
const stringify = JSON.stringify;
const pageClock = performance.now.bind(performance);
// Converts a time of the page's clock, by default now, to a Unix time in seconds.
const epoch = (ms = pageClock()) => (performance.timeOrigin + ms) / 1000;
// Sends one of the reports that reports.py defines.
const report = (kind, fields) => binding(stringify({ kind, time: epoch(), ...fields }));
// Truncates text. `toWellFormed` repairs a cut inside an emoji, which would make the whole report invalid.
const clip = (text, length = 500) => String(text).slice(0, length).toWellFormed();

// Replaces a method, if it exists, with one that calls `around(callOriginal, thisValue, args)`.
function wrap(owner, name, around) {
  if (!owner?.[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply: (original, self, args) => around(() => Reflect.apply(original, self, args), self, args),
  });
}
