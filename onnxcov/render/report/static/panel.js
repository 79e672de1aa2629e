// The what-if panel.

/** `onChange` gets the prepared start, what the ticks cover, and the selection in words. */
function whatIfPanel(data, onChange) {
  const total = data.models.name.length;
  let base, result, next, chips;
  let ticked = new Set();

  function pickStart(place) {
    byId("start").value = place;
    base = prepare(data, data.starts[place]);
    result = base.untouched;
    chips = drawUnits(base.start, (unit, isOn) => {
      ticked[isOn ? "add" : "delete"](unit);
      update();
    });
    filterUnits();
    ticked = new Set();
  }

  function tickPlan() {
    if (base.start !== data.starts[0]) pickStart(0);
    ticked = new Set(data.plan.map((name) => base.start.units.findIndex((unit) => unit.name === name)));
  }

  function update() {
    const before = result;
    result = evaluate(base, ticked);
    next = bestNextStep(base, result);
    const gains = gainsAlone(base, result);
    chips.forEach(({ box, gain }, unit) => {
      box.checked = result.there[unit];
      box.disabled = base.whole[unit] !== unit && ticked.has(base.whole[unit]);
      gain.textContent = gains[unit] ? `+${number(gains[unit])}` : "";
    });
    showScore();
    showNext();
    showGained(before);
    setEnabled(byId("clear"), ticked.size > 0);
    setEnabled(byId("export"), canExport());
    const selection = [base.start.name, ticked.size && counted(ticked.size, "tick")];
    onChange(base, result, selection.filter(Boolean).join(" and ") || "nothing");
  }

  function showScore() {
    const gained = result.covered - base.untouched.covered;
    const words = [ticked.size ? `${counted(gained, "model")} gained by ${counted(ticked.size, "tick")}` : "No ticks yet"];
    if (data.weighted) words.push(`${share(result.weight, sum(base.weights))} by weight`);
    if (hasCosts()) words.push(`cost ${number(pricing(base, base.untouched.there)([...ticked]))}`);
    byId("share").textContent = share(result.covered, total);
    byId("covered").textContent = number(result.covered);
    byId("gained").textContent = words.join(" · ");
    byId("start-bar").style.width = `${(100 * base.untouched.covered) / total}%`;
    byId("gained-bar").style.width = `${(100 * gained) / total}%`;
  }

  function showNext() {
    setEnabled(byId("take-next"), next !== null);
    if (!next) {
      const reason = result.covered === total ? "Every model is covered." : "The rest is ruled out by --never.";
      return byId("next").replaceChildren(reason);
    }
    const names = next.units.map((unit) => base.start.units[unit].name).sort();
    const cost = hasCosts() ? ` at a cost of ${number(next.cost)}` : "";
    const gain = ` add${names.length === 1 ? "s" : ""} ${counted(next.models, "model")}${cost}.`;
    byId("next").replaceChildren(element("b", {}, someOf(names, 16)), gain);
  }

  function showGained(before) {
    const { name, modelSet } = data.models;
    const moved = (from, to) => name.filter((_, m) => from.unmet[modelSet[m]].length && !to.unmet[modelSet[m]].length);
    const [gained, lost] = [moved(before, result), moved(result, before)];
    const [verb, names] = lost.length > gained.length ? ["lost", lost] : ["gained", gained];
    byId("last-gained").replaceChildren(
      names.length ? `The last change ${verb} ${counted(names.length, "model")}.` : "None by the last change.",
      ...names.slice(0, 4).map((title) => element("small", { title }, title.length > 36 ? `…${title.slice(-35)}` : title)),
      element("small", {}, names.length > 4 ? `and ${number(names.length - 4)} more` : ""),
    );
  }

  const hasCosts = () => base.start.units.some((unit) => "cost" in unit);
  const canExport = () => ticked.size + base.start.have.length + base.start.profile.ops.length > 0;

  function onClick(id, action) {
    byId(id).addEventListener("click", () => {
      if (byId(id).getAttribute("aria-disabled") !== "true") action();
    });
  }
  const thenUpdate = (change) => () => {
    change();
    update();
  };

  byId("start").append(...data.starts.map((start, place) => new Option(start.name || "nothing", place)));
  byId("start").addEventListener("change", thenUpdate(() => pickStart(Number(byId("start").value))));
  byId("find-unit").addEventListener("input", filterUnits);
  onClick("tick-plan", thenUpdate(tickPlan));
  onClick("clear", thenUpdate(() => ticked.clear()));
  onClick("take-next", thenUpdate(() => next.units.forEach((unit) => ticked.add(unit))));
  onClick("export", () => {
    download("what-if.yaml", profileYaml(base.start, [...ticked].map((unit) => base.start.units[unit])));
  });

  // A team with a backend asks what it lacks today; one without, what is left after the plan.
  pickStart(0);
  if (!base.start.name) tickPlan();
  update();
}

/** A row of boxes for each family. Gives each unit's box and the place for its gain. */
function drawUnits(start, onTick) {
  const families = new Map();
  const add = (family, chip) => families.set(family, [...(families.get(family) ?? []), chip]);
  const chips = start.units.map((unit, place) => {
    const box = element("input", { type: "checkbox", value: unit.name });
    box.addEventListener("change", () => onTick(place, box.checked));
    const [gain, name] = [element("b", {}), element("span", {}, unit.name)];
    if (unit.never) Object.assign(name, { className: "never", title: "Ruled out by --never" });
    add(unit.family, element("label", {}, box, name, gain));
    return { box, gain };
  });
  for (const [op, family] of start.had) {
    const box = element("input", { type: "checkbox", value: op, checked: true, disabled: true });
    add(family, element("label", { title: "There already" }, box, op));
  }
  const rows = [...families.keys()].sort().map((family) => {
    const name = family.replace("_", " ");
    const boxes = element("div", { role: "group", ariaLabel: name }, ...families.get(family));
    return element("div", {}, element("span", { ariaHidden: "true" }, name), boxes);
  });
  byId("units").replaceChildren(...rows);
  return chips;
}

function filterUnits() {
  const wanted = byId("find-unit").value.trim().toLowerCase();
  for (const row of byId("units").children) {
    const labels = [...row.querySelectorAll("label")];
    for (const label of labels) label.hidden = !label.control.value.toLowerCase().includes(wanted);
    row.hidden = labels.every((label) => label.hidden);
  }
}

function download(name, text) {
  const href = `data:application/yaml;charset=utf-8,${encodeURIComponent(text.toWellFormed?.() ?? text)}`;
  element("a", { href, download: name }).click();
}
