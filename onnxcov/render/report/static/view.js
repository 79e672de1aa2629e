// The view is all that a reader has chosen. It lives in the address, so that it can be reloaded and sent on.

/** A `start` of null is the view that the report opens with. `op` or `model` names the details that are open. */
const FIRST_VIEW = { start: null, tick: [], unit: "", find: "", show: "all", sort: "lacks", rows: "", op: "", model: "", at: "" };

/** The parts of the view that an address names. A bare `#roadmap` names a section. */
function partsIn(hash) {
  if (!hash.includes("=")) return { at: hash.slice(1) };
  const given = new URLSearchParams(hash.slice(1));
  const keys = Object.keys(FIRST_VIEW).filter((key) => given.has(key));
  return Object.fromEntries(keys.map((key) => [key, key === "tick" ? given.getAll(key) : given.get(key)]));
}

function hashOf(view) {
  const changed = Object.keys(FIRST_VIEW).filter((key) => view[key] !== FIRST_VIEW[key]);
  const pairs = changed.flatMap((key) => [view[key]].flat().map((value) => [key, value]));
  return pairs.length === 1 && view.at ? `#${view.at}` : `#${new URLSearchParams(pairs)}`;
}

/** Draws the view whenever it or the address changes. Following a link is a step that Back undoes. */
function viewInAddress(draw) {
  let view;

  function change(parts, how = "replaceState") {
    view = { ...view, ...parts };
    draw(view);
    try {
      history[how](null, "", hashOf(view));
    } catch {
      // A sandboxed frame has no address to change, and the page works without one.
    }
  }

  function read() {
    view = { ...FIRST_VIEW, ...partsIn(location.hash) };
    draw(view);
  }

  document.addEventListener("click", (event) => {
    const hash = event.target.closest("a")?.getAttribute("href");
    if (!hash?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const parts = partsIn(hash);
    change({ op: "", model: "", ...parts }, "pushState");
    const section = parts.at && byId(parts.at);
    if (!section) return;
    section.scrollIntoView();
    focusOn(section);
  });
  addEventListener("hashchange", read);
  // After Back, a browser may put its own memory of the controls over ours.
  addEventListener("pageshow", ({ persisted }) => persisted && read());

  function open() {
    read();
    const [visit] = performance.getEntriesByType("navigation");
    if (view.at && visit?.type === "navigate") byId(view.at)?.scrollIntoView();
  }
  return { change, open };
}

/** A function from a view to its start, ticks and their result: the same object for as long as those are. */
function selector(data) {
  const prepared = [];
  let last;
  return (view) => {
    const place = Math.max(0, data.starts.findIndex((start) => start.name === view.start));
    const base = (prepared[place] ??= prepare(data, data.starts[place]));
    // A team with a backend asks what it lacks today; one without, what is left after the plan.
    const first = base.start.name ? [] : base.start.order.slice(0, data.answer);
    const named = view.tick.flatMap((name) => base.places.get(name) ?? []);
    const ticked = new Set(view.start === null && !view.tick.length ? first : named);
    if (last?.base === base && String([...last.ticked]) === String([...ticked])) return last;
    const result = evaluate(base, ticked);
    const words = [base.start.name, ticked.size && counted(ticked.size, "tick")].filter(Boolean).join(" and ");
    const before = last?.base === base ? last.result : base.untouched;
    return (last = { base, ticked, result, before, lacks: lacking(base, result), words: words || "nothing" });
  };
}
