// The scripts of this folder are joined into one module, in the order that page.html lists them.

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const numberFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const number = (value) => numberFormat.format(value);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** As on the command line: ties round to even, and it is 100% only when nothing is missing. */
const shareFormat = new Intl.NumberFormat("en-US", {
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
  roundingMode: "halfEven",
});
function share(part, whole) {
  const percent = part < whole ? Math.min((100 * part) / whole, 99.9) : 100;
  return `${Number.isInteger(percent * 4) ? shareFormat.format(percent) : percent.toFixed(1)}%`;
}

/** Children that are strings become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A button that is off stays focusable, so that the keyboard does not lose its place. */
function setEnabled(button, isEnabled) {
  button.setAttribute("aria-disabled", String(!isEnabled));
}

/** A link that changes these parts of the view, and keeps the rest. */
const link = (change, ...children) => element("a", { href: `#${new URLSearchParams(change)}` }, ...children);

/** What a unit's details are filed under: its operator, or the opset that it is. */
const subjectOf = (unit) => unit.op || unit.name;
const unitLink = (unit) => link({ op: subjectOf(unit) }, unit.name);
const byName = (a, b) => (a.name > b.name) - (a.name < b.name);

/** `a, b, c and 7 more`, each made by a function. */
function someOf(items, most, make) {
  const shown = items.slice(0, most).flatMap((item, place) => (place ? [", ", make(item)] : [make(item)]));
  return items.length > most ? [...shown, ` and ${number(items.length - most)} more`] : shown;
}

/** Where a redraw removes what has the focus, its successor gets it, or else the part of the page that held it. */
function keepingFocus(redraw) {
  const focused = document.activeElement;
  const [home, key] = [focused?.parentElement?.closest("[id]"), (it) => it.hash ?? it.value];
  redraw();
  if (!home || focused.isConnected || document.activeElement !== document.body) return;
  const successor = [...home.querySelectorAll(focused.tagName)].find((it) => key(it) === key(focused));
  if (successor) successor.focus({ preventScroll: true });
  else focusOn(home);
}

function focusOn(target) {
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}
