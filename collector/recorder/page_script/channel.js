// The probe's files run as one function, in every frame and worker, before the page's own scripts.
// They rely on the browser's interfaces alone, so they work with any player. `recipe` holds the selectors.
const binding = globalThis.__qoelabReport;
if (!binding || globalThis.__qoelab) return;
delete globalThis.__qoelabReport;

// What the collector may call.
const commands = {};
Object.defineProperty(globalThis, "__qoelab", { value: commands });

const stringify = JSON.stringify;
const clock = performance.now.bind(performance);
const epoch = (ms = clock()) => (performance.timeOrigin + ms) / 1000;
const report = (kind, fields) => binding(stringify({ kind, time: epoch(), ...fields }));
// Text cut in the middle of an emoji is not valid Unicode, and its whole report would be refused.
const clip = (text, length = 500) => String(text).slice(0, length).toWellFormed();

// Replaces a method with one that calls `around(callOriginal, thisValue, arguments)`.
function wrap(owner, name, around) {
  if (!owner?.[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply: (original, self, args) => around(() => Reflect.apply(original, self, args), self, args),
  });
}
