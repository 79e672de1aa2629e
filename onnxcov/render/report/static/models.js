// The table of models. Only the rows in view are made, so its size does not slow a tick.

const FIRST_ROWS = 15;
const MORE_ROWS = 200;
const MOST_LACKS = 12;

const stepText = (step) => (step === Infinity ? "none" : step ? number(step) : "now");
const toneOf = (data, status) => (status === "verified" ? "good" : data.failures.includes(status) ? "bad" : "quiet");

/** Gives the function that draws it. */
function modelTable(data, change) {
  const { models, runs } = data;
  const table = byId("model-table");
  const headings = [...table.tHead.rows[0].cells];
  const termsOf = searcher(data);
  const statusOf = (run, model) => run.results[model]?.status ?? "not run";
  let base, lacks, sort, limit, shown, shownAs;

  const rankBy = new Map([
    ["name", (model) => model],
    // The nearest to being covered come first, and those that lack nothing last.
    ["lacks", (model) => lacks(models.modelSet[model]).length || Number.MAX_SAFE_INTEGER],
    ["step", (model) => Math.min(base.steps[models.modelSet[model]], Number.MAX_SAFE_INTEGER)],
    ["ops", (model) => models.ops[model]],
    ["nodes", (model) => models.nodes[model]],
    ...runs.map((run, place) => {
      const statuses = [...new Set(Object.values(run.results).map(({ status }) => status))].sort();
      return [`run${place}`, (model) => [...statuses, "not run"].indexOf(statusOf(run, model))];
    }),
  ]);
  const isShown = new Map([
    ["all", () => true],
    ["blocked", (modelSet) => lacks(modelSet).length > 0],
    ["covered", (modelSet) => !lacks(modelSet).length],
    ["gained", (modelSet) => !lacks(modelSet).length && base.untouched.unmet[modelSet].length > 0],
  ]);

  function row(model) {
    const [name, modelSet] = [models.name[model], models.modelSet[model]];
    const missing = [...lacks(modelSet)].sort(byName);
    const [, folder, file] = name.match(/^(.*\/|)(.*)$/s);
    const figures = [stepText(base.steps[modelSet]), number(models.ops[model]), models.nodes[model] ? number(models.nodes[model]) : "unknown"];
    const cells = [
      element("th", { scope: "row" }, link({ model: name }, element("small", {}, folder), file)),
      missing.length
        ? element("td", { className: "wide" }, ...someOf(missing, MOST_LACKS, unitLink))
        : element("td", { className: "wide good" }, "nothing"),
      ...figures.map((figure) => element("td", { className: "n" }, figure)),
      ...runs.map((run) => element("td", { className: toneOf(data, statusOf(run, model)) }, statusOf(run, model))),
    ];
    cells.forEach((cell, place) => (cell.dataset.label = headings[place].textContent));
    return element("tr", {}, ...cells);
  }

  function draw(view, selection) {
    const show = isShown.has(view.show) ? view.show : "all";
    byId("show").value = show;
    if (byId("find-model").value !== view.find) byId("find-model").value = view.find;
    const as = JSON.stringify([view.find, show, view.sort, view.rows]);
    if (shown === selection && shownAs === as) return;
    [shown, shownAs] = [selection, as];
    ({ base, lacks } = selection);
    sort = rankBy.has(view.sort.replace(/^-/, "")) ? view.sort : "lacks";
    limit = Math.max(Math.floor(view.rows) || 0, FIRST_ROWS);
    const [key, direction] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
    const [terms, rank, passes] = [termsOf(view.find, lacks), rankBy.get(key), isShown.get(show)];
    const ranks = models.name.map((_, model) => direction * rank(model));
    const found = [...models.name.keys()]
      .filter((model) => passes(models.modelSet[model]) && terms.every((term) => term.holds(model)))
      .sort((a, b) => ranks[a] - ranks[b]);
    table.tBodies[0].replaceChildren(...found.slice(0, limit).map(row));
    for (const heading of headings) {
      if (heading.dataset.key === key) heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      else heading.removeAttribute("aria-sort");
    }
    showFound(found.length, terms);
    byId("selection").textContent = selection.words;
    byId("whose-plan").textContent =
      base.start === data.starts[0] ? "the report's plan" : `a greedy ranking from ${base.start.name || "nothing"}`;
  }

  function showFound(count, terms) {
    const meaning = terms.map((term) => term.words).filter(Boolean).join(" and ");
    const all = `${counted(count, "model")} ${meaning}`.trim();
    const word = terms.length === 1 && terms[0].alsoNamed;
    byId("found").replaceChildren(
      count > limit ? `The first ${number(limit)} of ${all}` : all,
      ...(word ? [" · ", link({ find: `name:${word}` }, "search the names instead")] : []),
    );
    byId("more").hidden = count <= limit;
  }

  const fromTheTop = (parts) => change({ ...parts, rows: "", at: "models" });
  for (const { firstElementChild: button, dataset } of headings) {
    button.addEventListener("click", () => fromTheTop({ sort: sort === dataset.key ? `-${sort}` : dataset.key }));
  }
  byId("find-model").addEventListener("input", ({ target }) => fromTheTop({ find: target.value }));
  byId("show").addEventListener("change", ({ target }) => fromTheTop({ show: target.value }));
  byId("more").addEventListener("click", () => {
    const firstNew = limit;
    change({ rows: String(limit + MORE_ROWS), at: "models" });
    table.tBodies[0].rows[firstNew].querySelector("a").focus();
  });
  return draw;
}
