// The what-if panel.

/** Gives the function that draws it. */
function whatIfPanel(data, change) {
  const total = data.models.name.length;
  let shown, base, ticked, result, next, chips, filter;

  function tick(units, remark = "") {
    const names = [...units].map((unit) => base.start.units[unit].name);
    change({ start: base.start.name, tick: names, at: "what-if" });
    byId("plan-note").textContent = remark;
  }

  /** The report's own plan answers for its own start, as long as the ticks lie within it. */
  function tickPlan() {
    const own = base.start.order.slice(0, data.answer);
    if (base.start === data.starts[0] && [...ticked].every((unit) => own.includes(unit))) {
      return tick(own, "This is the report's plan.");
    }
    const all = greedyPlan(base, ticked, data.goal);
    const added = `Added ${counted(all.size - ticked.size, "tick")} by the greedy strategy. Not proven the fewest.`;
    tick(all, all.size > ticked.size ? added : "No step is left to add within the report's goal.");
  }

  function draw(view, selection) {
    const isNewStart = selection.base !== base;
    ({ base, ticked, result } = selection);
    byId("start").value = data.starts.indexOf(base.start);
    if (byId("find-unit").value !== view.unit) byId("find-unit").value = view.unit;
    if (isNewStart) {
      chips = drawUnits(base.start, (unit, isOn) => tick(isOn ? [...ticked, unit] : [...ticked].filter((it) => it !== unit)));
    }
    if (isNewStart || filter !== view.unit) filterUnits((filter = view.unit));
    if (shown === selection) return;
    shown = selection;
    next = bestNextStep(base, result);
    const gains = gainsAlone(base, result);
    chips.forEach(({ box, gain }, unit) => {
      box.checked = result.there[unit];
      box.disabled = base.whole[unit] !== unit && ticked.has(base.whole[unit]);
      const text = gains[unit] ? `+${number(gains[unit])}` : "";
      if (gain.textContent !== text) gain.textContent = text;
    });
    showScore();
    showNext();
    showGained(selection.before);
    byId("plan-note").textContent = "";
    setEnabled(byId("clear"), ticked.size > 0);
    setEnabled(byId("export"), canExport());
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
    const units = next.units.map((unit) => base.start.units[unit]).sort(byName);
    const cost = hasCosts() ? ` at a cost of ${number(next.cost)}` : "";
    const gain = ` add${units.length === 1 ? "s" : ""} ${counted(next.models, "model")}${cost}.`;
    byId("next").replaceChildren(element("b", {}, ...someOf(units, 16, unitLink)), gain);
  }

  function showGained(before) {
    const { name, modelSet } = data.models;
    const moved = (from, to) => name.filter((_, m) => from.unmet[modelSet[m]].length && !to.unmet[modelSet[m]].length);
    const [gained, lost] = [moved(before, result), moved(result, before)];
    const [verb, names] = lost.length > gained.length ? ["lost", lost] : ["gained", gained];
    const short = (model) => (model.length > 36 ? `…${model.slice(-35)}` : model);
    byId("last-gained").replaceChildren(
      names.length ? `The last change ${verb} ${counted(names.length, "model")}.` : "None by the last change.",
      ...names.slice(0, 3).map((model) => element("small", {}, link({ model }, short(model)))),
      element("small", {}, names.length > 3 ? `and ${number(names.length - 3)} more` : ""),
    );
  }

  const hasCosts = () => base.start.units.some((unit) => "cost" in unit);
  const canExport = () => ticked.size + base.start.have.length + base.start.profile.ops.length > 0;

  function onClick(id, action) {
    byId(id).addEventListener("click", () => {
      if (byId(id).getAttribute("aria-disabled") !== "true") action();
    });
  }

  byId("start").append(...data.starts.map((start, place) => new Option(start.name || "nothing", place)));
  byId("start").addEventListener("change", ({ target }) => {
    change({ start: data.starts[target.value].name, tick: [], at: "what-if" });
  });
  byId("find-unit").addEventListener("input", ({ target }) => change({ unit: target.value, at: "what-if" }));
  onClick("tick-plan", tickPlan);
  onClick("clear", () => tick([]));
  onClick("take-next", () => tick([...ticked, ...next.units]));
  onClick("export", () => {
    download("what-if.yaml", profileYaml(base.start, [...ticked].map((unit) => base.start.units[unit])));
  });
  return draw;
}

/** A row of boxes for each family. Gives each unit's box and the place for its gain. */
function drawUnits(start, onTick) {
  const families = new Map();
  const add = (family, chip) => (families.get(family) ?? families.set(family, []).get(family)).push(chip);
  const chips = start.units.map((unit, place) => {
    const box = element("input", { type: "checkbox", value: unit.name, autocomplete: "off" });
    box.addEventListener("change", () => onTick(place, box.checked));
    const gain = element("b", {});
    add(unit.family, element("label", {}, box, unit.name, unit.never ? element("small", {}, "--never") : "", gain));
    return { box, gain };
  });
  for (const [op, family] of start.had) {
    const box = element("input", { type: "checkbox", value: op, checked: true, disabled: true, autocomplete: "off" });
    add(family, element("label", { className: "had" }, box, op, element("small", {}, "there already")));
  }
  const rows = [...families.keys()].sort().map((family) => {
    const name = family.replace("_", " ");
    const boxes = element("div", { role: "group", ariaLabel: name }, ...families.get(family));
    return element("div", {}, element("span", { ariaHidden: "true" }, name), boxes);
  });
  byId("units").replaceChildren(...rows);
  return chips;
}

/** What is there already shows only when it is looked for. */
function filterUnits(text) {
  const wanted = text.trim().toLowerCase();
  for (const row of byId("units").children) {
    const labels = [...row.querySelectorAll("label")];
    for (const label of labels) {
      label.hidden = wanted ? !label.firstChild.value.toLowerCase().includes(wanted) : label.className === "had";
    }
    row.hidden = labels.every((label) => label.hidden);
  }
}

function download(name, text) {
  const href = `data:application/yaml;charset=utf-8,${encodeURIComponent(text.toWellFormed?.() ?? text)}`;
  element("a", { href, download: name }).click();
}
