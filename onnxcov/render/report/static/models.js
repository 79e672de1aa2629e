// The table of models. Only the rows in view are made, so its size does not slow a tick.

const FIRST_ROWS = 25;
const MORE_ROWS = 200;

/** Gives the function that shows the models under a selection. */
function modelTable({ models, modelSets, failures }) {
  const table = byId("model-table");
  const headings = [...table.tHead.rows[0].cells];
  const lowerNames = models.name.map((name) => name.toLowerCase());
  const statusOf = (model) => models.verification[model]?.[0] ?? "";
  const statuses = [...new Set(models.name.map((_, model) => statusOf(model)))].sort();
  let [sortKey, direction, limit] = ["lacks", 1, FIRST_ROWS];
  let lacks, blockedAtStart;

  const rankBy = {
    name: (model) => model,
    // The nearest to running come first, and those that lack nothing last.
    lacks: (model) => lacks(models.modelSet[model]).length || Number.MAX_SAFE_INTEGER,
    step: (model) => models.step[model] ?? Number.MAX_SAFE_INTEGER,
    ops: (model) => models.ops[model],
    nodes: (model) => models.nodes[model],
    verification: (model) => (statusOf(model) ? statuses.indexOf(statusOf(model)) : statuses.length),
  };
  const isShown = {
    all: () => true,
    blocked: (modelSet) => lacks(modelSet).length > 0,
    covered: (modelSet) => !lacks(modelSet).length,
    gained: (modelSet) => !lacks(modelSet).length && blockedAtStart[modelSet],
  };

  function matching() {
    const words = byId("find-model").value.toLowerCase().split(/\s+/).filter(Boolean);
    const shown = isShown[byId("show").value];
    const lackTexts = words.length ? modelSets.map((_, modelSet) => lacks(modelSet).join(" ").toLowerCase()) : [];
    const found = [];
    models.modelSet.forEach((modelSet, model) => {
      const has = (word) => lowerNames[model].includes(word) || lackTexts[modelSet].includes(word) || statusOf(model) === word;
      if (shown(modelSet) && words.every(has)) found.push(model);
    });
    return found;
  }

  function row(model) {
    const missing = [...lacks(models.modelSet[model])].sort();
    const [status, reason] = models.verification[model] ?? ["not run", ""];
    const tone = status === "verified" ? "good" : failures.includes(status) ? "bad" : "quiet";
    const [, folder, file] = models.name[model].match(/^(.*\/|)(.*)$/s);
    const step = models.step[model];
    const figures = [step === null ? "none" : step || "now", number(models.ops[model]), models.nodes[model] === null ? "" : number(models.nodes[model])];
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, element("small", {}, folder), file),
      element("td", missing.length ? {} : { className: "good" }, missing.join(", ") || "nothing"),
      ...figures.map((figure) => element("td", { className: "n" }, figure)),
      element("td", { className: tone, title: reason }, status),
    );
  }

  function draw() {
    const ranks = models.name.map((_, model) => direction * rankBy[sortKey](model));
    const found = matching().sort((a, b) => ranks[a] - ranks[b]);
    table.tBodies[0].replaceChildren(...found.slice(0, limit).map(row));
    for (const heading of headings) {
      if (heading.dataset.key === sortKey) heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      else heading.removeAttribute("aria-sort");
    }
    const all = counted(found.length, "model");
    byId("found").textContent = found.length > limit ? `The first ${number(limit)} of ${all}` : all;
    byId("more").hidden = found.length <= limit;
  }

  function fromTheTop() {
    limit = FIRST_ROWS;
    draw();
  }

  for (const heading of headings) {
    heading.firstElementChild.addEventListener("click", () => {
      [sortKey, direction] = [heading.dataset.key, heading.dataset.key === sortKey ? -direction : 1];
      fromTheTop();
    });
  }
  byId("find-model").addEventListener("input", fromTheTop);
  byId("show").addEventListener("change", fromTheTop);
  byId("more").addEventListener("click", () => {
    limit += MORE_ROWS;
    draw();
  });

  return (base, result, selection) => {
    lacks = lacking(base, result);
    blockedAtStart = base.untouched.unmet.map((needs) => needs.length > 0);
    byId("selection").textContent = selection;
    fromTheTop();
  };
}
