// The sheet that an operator or a model opens.

const MOST_WAITING = 6;
const MOST_REASONS = 12;

/** Gives the function that draws it. */
function detailSheet(data, change) {
  const sheet = byId("details");
  let shown = [];
  const close = () => change({ op: "", model: "" });
  byId("close").addEventListener("click", close);
  sheet.addEventListener("click", ({ target }) => target === sheet && close());
  sheet.addEventListener("cancel", (event) => {
    event.preventDefault();
    close();
  });

  return (view, selection) => {
    const wanted = [view.op, view.model, selection];
    if (wanted.every((part, place) => part === shown[place])) return;
    shown = wanted;
    const model = view.model ? data.models.name.indexOf(view.model) : -1;
    const parts = model >= 0 ? modelDetails(data, selection, model) : view.op && operatorDetails(data, selection, view.op);
    if (!parts) return sheet.close();
    byId("details-title").textContent = model >= 0 ? view.model : view.op;
    byId("details-body").replaceChildren(...parts);
    if (!sheet.open) sheet.showModal();
    sheet.scrollTop = 0;
    focusOn(byId("details-title"));
  };
}

const paragraph = (...children) => element("p", {}, ...children);
const note = (...children) => element("small", {}, ...children);
const list = (items) => element("ul", {}, ...items.map((children) => element("li", {}, ...children)));
const inNodes = (nodes) => (nodes ? ` in ${counted(nodes, "node")}` : "");
const part = (heading, ...children) => (children.length ? [element("h3", {}, heading), ...children] : []);

/** Of an operator, or of an opset that a backend does not load. Null if the report does not know it. */
function operatorDetails(data, { base, ticked, words }, op) {
  const { name: names, modelSet } = data.models;
  const known = data.operators.find((it) => it.op === op);
  if (!known && !data.starts.some((start) => start.units.some((unit) => subjectOf(unit) === op))) return null;
  const isOurs = (unit) => subjectOf(unit) === op;

  const about = [];
  if (known) {
    const users = `${number(known.models)} of all ${counted(names.length, "model")}`;
    const flops = known.flops ? `, with ${known.flops} of the known FLOPs` : "";
    about.push("Used by ", link({ find: `uses:${op}`, show: "all", at: "models" }, users), `${inNodes(known.nodes)}${flops}. `);
    if (known.specification) about.push(element("a", { href: known.specification, rel: "noreferrer" }, "Specification"));
  }

  // Nothing waits for what is ticked, so that is taken back to tell what it is worth.
  const others = new Set([...ticked].filter((unit) => !isOurs(base.start.units[unit])));
  const [lacks, isTicked] = [lacking(base, evaluate(base, others)), others.size < ticked.size];
  const waiting = [...names.keys()].filter((model) => lacks(modelSet[model]).some(isOurs));
  waiting.sort((a, b) => lacks(modelSet[a]).length - lacks(modelSet[b]).length);
  const alone = waiting.filter((model) => lacks(modelSet[model]).every(isOurs)).length;
  const count = counted(waiting.length, "model");
  const all = isTicked ? count : link({ find: `lacks:${op}`, show: "all", at: "models" }, count);
  const waits = waiting.length
    ? [
        paragraph(all, `; for ${number(alone)} it is all that is missing.`),
        list(waiting.slice(0, MOST_WAITING).map((model) => [link({ model: names[model] }, names[model])])),
      ]
    : [paragraph("None.")];

  const onBackends = data.backends.map(({ name, blockers }) => {
    const its = blockers.filter(isOurs);
    const reasons = its.slice(0, MOST_REASONS).map((it) => note(`${it.name}: ${it.detail}. In ${counted(it.models, "model")}.`));
    const rest = its.length > MOST_REASONS ? note(`And ${number(its.length - MOST_REASONS)} more.`) : "";
    return [element("b", {}, name), its.length ? "" : " lacks nothing of it that the models use", ...reasons, rest];
  });
  const kernels = [...document.querySelectorAll("#roadmap article")].filter((it) => it.dataset.op === op).slice(0, MOST_REASONS);
  return [
    paragraph(...about),
    ...part(isTicked ? "Waiting for it, if it were not ticked" : `Waiting for it, with ${words}`, ...waits),
    ...part("On each backend", ...(onBackends.length ? [list(onBackends)] : [])),
    ...part("Its kernel, for the models in the plan", ...kernels.map(kernelFacts)),
  ];
}

function kernelFacts(article) {
  const heading = article.querySelector("h3");
  const name = paragraph(element("b", {}, heading.firstElementChild.textContent), " ", heading.lastElementChild.cloneNode(true));
  return element("div", { className: "kernels" }, name, article.querySelector("dl").cloneNode(true));
}

function modelDetails(data, { base, result, words }, model) {
  const { models, modelSets, operators, opOf } = data;
  const { start } = base;
  const [modelSet, counts] = [models.modelSet[model], data.nodeCounts[models.nodeCounts[model]]];
  const unmet = new Set(result.unmet[modelSet]);
  const [blockers, nodesOf] = [new Map(), new Map()];
  modelSets[modelSet].forEach((needSet, place) => {
    const { op } = operators[opOf[needSet]];
    nodesOf.set(op, (nodesOf.get(op) ?? 0) + counts[place]);
    const units = start.needSets[needSet].filter((need) => unmet.has(need)).map((need) => start.needs[need][0]);
    for (const unit of new Set(units)) {
      const detail = new Map(start.reasons[start.reasonsOf[needSet]]).get(unit);
      const found = blockers.get(unit) ?? { unit: start.units[unit], nodes: 0, detail, where: models.places[model]?.[place] };
      blockers.set(unit, { ...found, nodes: found.nodes + counts[place] });
    }
  });
  const lacks = [...blockers.values()].map(({ unit, nodes, detail, where }) => [
    unitLink(unit),
    inNodes(nodes),
    detail ? note(detail) : "",
    where ? note(`first at ${where}`) : "",
  ]);

  const onBackends = data.backends.map(({ name, offloading }) => {
    const its = data.starts.findLast((other) => other.name === name);
    const missing = new Set(modelSets[modelSet].flatMap((set) => its.needSets[set].map((need) => its.units[its.needs[need][0]])));
    const verdict = missing.size ? [" lacks ", ...someOf([...missing].sort(byName), MOST_LACKS, unitLink)] : [" covers it"];
    return [element("b", {}, name), ...verdict, offloading[model] ? note(offloading[model]) : ""];
  });
  const results = data.runs.map(({ name, results, folder }) => {
    const { status = "not run", reason } = results[model] ?? {};
    const failure = folder && !["verified", "ran", "not run"].includes(status) ? note("Failure folders: ", element("code", {}, folder)) : "";
    return [`${name}: `, element("span", { className: toneOf(data, status) }, status), reason ? note(reason) : "", failure];
  });
  const ops = [...nodesOf].sort((a, b) => b[1] - a[1]);
  const tags = ops.flatMap(([op, nodes]) => [Object.assign(link({ op }, op, nodes ? note(` ${number(nodes)}`) : ""), { className: "tag" }), " "]);
  const size = [models.nodes[model] && counted(models.nodes[model], "node"), counted(models.ops[model], "operator"), models.cost[model]];
  return [
    paragraph(size.filter(Boolean).join(" · ")),
    ...part(`Blockers, with ${words}`, lacks.length ? list(lacks) : paragraph("None: it is covered.")),
    ...part("On each backend", ...(onBackends.length ? [list(onBackends)] : [])),
    ...part("By running", results.length ? list(results) : paragraph("Not run.")),
    ...part("Nodes", paragraph(...tags)),
  ];
}
