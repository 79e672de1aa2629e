// What a selection covers. A model is covered when all of its needs are met, and a need is met by any one
// of its units. Units, needs and model sets are places in the lists of reporting/what_if.py.

/** Candidates times model sets in the search for the next step. Past it, only the cheapest are weighed. */
const MAX_PAIRS = 10_000_000;

/** A start, ready to take ticks. */
function prepare(data, start) {
  const [counts, weights] = [data.modelSets.map(() => 0), data.modelSets.map(() => 0)];
  data.models.modelSet.forEach((modelSet, model) => {
    counts[modelSet] += 1;
    weights[modelSet] += data.models.weight?.[model] ?? 1;
  });
  // A whole operator brings its versions, types and attribute values, as with --have.
  const operators = new Map(start.units.flatMap(({ op, kind }, place) => (kind === "operator" ? [[op, place]] : [])));
  const whole = start.units.map((unit, place) => operators.get(unit.op) ?? place);
  const metBy = start.needs.map((units) => [...new Set(units.flatMap((unit) => [unit, whole[unit]]))]);
  const needsOf = data.modelSets.map((needSets) => [...new Set(needSets.flatMap((set) => start.needSets[set]))]);
  const places = new Map(start.units.map((unit, place) => [unit.name, place]));
  const base = { start, counts, weights, whole, metBy, needsOf, places, steps: stepsOf(start, needsOf) };
  return { ...base, untouched: evaluate(base, new Set()) };
}

/** For each model set, the step of the start's own plan that covers it: 0 at once, Infinity if none does. */
function stepsOf(start, needsOf) {
  const written = new Map(start.order.map((unit, place) => [unit, place + 1]));
  const metAt = start.needs.map((units) => Math.min(...units.map((unit) => written.get(unit) ?? Infinity)));
  return needsOf.map((needs) => needs.reduce((latest, need) => Math.max(latest, metAt[need]), 0));
}

function evaluate(base, ticked) {
  const there = base.whole.map((whole, unit) => ticked.has(unit) || ticked.has(whole));
  const met = base.start.needs.map((units) => units.some((unit) => there[unit]));
  const unmet = base.needsOf.map((needs) => needs.filter((need) => !met[need]));
  const ofCovered = (amounts) => sum(amounts.filter((_, modelSet) => !unmet[modelSet].length));
  return { there, unmet, covered: ofCovered(base.counts), weight: ofCovered(base.weights) };
}

/** A function that gives the units that a model set waits for. */
function lacking({ start }, result) {
  const unitOf = start.needs.map(([first]) => start.units[first]);
  const known = [];
  return (modelSet) => (known[modelSet] ??= [...new Set(result.unmet[modelSet].map((need) => unitOf[need]))]);
}

/** For each unit, the models that it alone would add. */
function gainsAlone(base, result) {
  const gains = base.whole.map(() => 0);
  result.unmet.forEach((needs, modelSet) => {
    for (const unit of base.metBy[needs[0]] ?? []) {
      if (needs.every((need) => base.metBy[need].includes(unit))) gains[unit] += base.counts[modelSet];
    }
  });
  return gains;
}

/** What some units cost on top of those that are there, with the set-up of each family that they begin. */
function pricing({ start }, there) {
  const begun = new Set(start.units.filter((_, unit) => there[unit]).map((unit) => unit.costFamily));
  const setups = new Map(Object.entries(start.setups).filter(([family]) => !begun.has(family)));
  return (units) => {
    let cost = 0;
    for (const unit of units) cost += start.units[unit].cost ?? 1;
    if (!setups.size) return cost;
    const families = new Set(units.map((unit) => start.units[unit].costFamily));
    return cost + sum([...families].map((family) => setups.get(family) ?? 0));
  };
}

/** The units that cover a model set, the cheapest at each choice; null if --never rules it out. */
function completion(choices, costOf) {
  if (choices.some((choice) => !choice.length)) return null;
  const units = new Set(choices.filter((choice) => choice.length === 1).map(([only]) => only));
  for (const choice of choices.filter((choice) => choice.length > 1)) {
    const costs = choice.map((unit) => (units.has(unit) ? 0 : costOf([unit])));
    units.add(choice[costs.indexOf(Math.min(...costs))]);
  }
  return [...units];
}

/** As the greedy strategy chooses: the missing units of the model whose completion adds most for its cost. */
function bestNextStep(base, result, mostCost = Infinity) {
  const costOf = pricing(base, result.there);
  const allowed = base.start.needs.map((units) => units.filter((unit) => !base.start.units[unit].never));
  const waiting = [];
  result.unmet.forEach((needs, modelSet) => {
    const units = needs.length ? completion(needs.map((need) => allowed[need]), costOf) : null;
    if (units) waiting.push({ units, needs, modelSet, cost: costOf(units) });
  });
  waiting.sort((a, b) => a.cost - b.cost);

  const gainOf = gainCounter(base, waiting);
  let best = null;
  for (const { units, cost } of waiting.slice(0, MAX_PAIRS / waiting.length + 1)) {
    if (cost > mostCost) break;
    const { models, weight } = gainOf(units, best ? (best.weight * cost) / best.cost : -1);
    if (!best || weight * best.cost > best.weight * cost) best = { units, cost, models, weight };
  }
  return best;
}

/** The ticks and then best next steps, up to the report's goal. Without one that is the usual share, or all for a start past it. */
function greedyPlan(base, ticked, { target, budget, usual }) {
  const [all, whole, costOf] = [new Set(ticked), sum(base.weights), pricing(base, base.untouched.there)];
  let result = evaluate(base, all);
  const reaches = (part, { weight } = result) => weight >= part * whole * (1 - 1e-12);
  const wanted = target ?? (budget === null && !reaches(usual, base.untouched) ? usual : 1);
  while (!reaches(wanted)) {
    const next = bestNextStep(base, result, (budget ?? Infinity) - costOf([...all]) + 1e-9);
    if (!next) break;
    next.units.forEach((unit) => all.add(unit));
    result = evaluate(base, all);
  }
  return all;
}

/**
 * A function that gives what some units would add, or nothing where they cannot beat a given weight.
 * A model set is filed under its rarest need, so most model sets are never looked at.
 */
function gainCounter(base, waiting) {
  const demand = base.metBy.map(() => 0);
  for (const { needs } of waiting) for (const need of needs) demand[need] += 1;
  const filedUnder = base.metBy.map(() => []);
  for (const entry of waiting) {
    entry.needs = [...entry.needs].sort((a, b) => demand[a] - demand[b]);
    filedUnder[entry.needs[0]].push(entry);
  }
  const filedWeight = filedUnder.map((entries) => sum(entries.map(({ modelSet }) => base.weights[modelSet])));
  const meets = base.whole.map(() => []);
  base.metBy.forEach((units, need) => demand[need] && units.forEach((unit) => meets[unit].push(need)));
  const met = new Uint8Array(demand.length);
  return (units, toBeat) => {
    met.fill(0);
    const newlyMet = [];
    for (const unit of units) {
      for (const need of meets[unit]) {
        if (!met[need]) newlyMet.push(need);
        met[need] = 1;
      }
    }
    let [models, weight] = [0, 0];
    if (sum(newlyMet.map((need) => filedWeight[need])) < toBeat) return { models, weight };
    for (const need of newlyMet) {
      for (const { needs, modelSet } of filedUnder[need]) {
        let place = 1;
        while (place < needs.length && met[needs[place]]) place += 1;
        if (place < needs.length) continue;
        models += base.counts[modelSet];
        weight += base.weights[modelSet];
      }
    }
    return { models, weight };
  };
}
