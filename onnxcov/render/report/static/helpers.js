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

function someOf(names, most) {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${number(rest)} more` : "");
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
