// What a selection covers. A model runs when all of its needs are met, and a need is met when all the
// units of one of its ways are there. Units, needs and groups are places in the lists of what_if.py.

/** Candidates times groups in the search for the next step. Past it, only the cheapest are weighed. */
const MAX_PAIRS = 10_000_000;

/** Each group's number of models and their weight. */
function weighGroups({ groups, models }) {
  const counts = groups.map(() => 0);
  const weights = groups.map(() => 0);
  models.group.forEach((group, model) => {
    counts[group] += 1;
    weights[group] += models.weight ? models.weight[model] : 1;
  });
  return { counts, weights };
}

/** A start, ready to take ticks. */
function prepare(data, start) {
  const places = new Map(start.units.map((unit, place) => [unit.name, place]));
  const base = {
    start,
    places,
    ...weighGroups(data),
    // A whole operator brings its versions, types and attribute values, as with --have.
    whole: start.units.map((unit, place) => places.get(unit.op) ?? place),
    needsOf: data.groups.map((kinds) => [...new Set(kinds.flatMap((kind) => start.kinds[kind]))]),
  };
  return { ...base, untouched: evaluate(base, new Set()) };
}

function evaluate(base, ticked) {
  const there = base.whole.map((whole, unit) => ticked.has(unit) || ticked.has(whole));
  const rests = base.start.needs.map((ways) => ways.map((way) => way.filter((unit) => !there[unit])));
  const met = rests.map((ways) => ways.some((rest) => !rest.length));
  const unmet = base.needsOf.map((needs) => needs.filter((need) => !met[need]));
  const ofCovered = (amounts) => sum(amounts.filter((_, group) => !unmet[group].length));
  return { there, rests, unmet, covered: ofCovered(base.counts), weight: ofCovered(base.weights) };
}

/** A function that gives the names of the units that a group waits for. */
function lacking({ start }, result) {
  const nameOf = start.needs.map((ways) => start.units[ways[0][0]].name);
  const known = [];
  return (group) => (known[group] ??= [...new Set(result.unmet[group].map((need) => nameOf[need]))]);
}

/** For each unit, the models that it alone would add. */
function gainsAlone(base, result) {
  const brings = (unit, rest) => rest.every((other) => other === unit || base.whole[other] === unit);
  const enough = result.rests.map((ways) =>
    ways.flatMap((rest) => [rest[0], base.whole[rest[0]]].filter((unit) => brings(unit, rest))),
  );
  const gains = base.whole.map(() => 0);
  result.unmet.forEach((needs, group) => {
    for (const unit of new Set(enough[needs[0]])) {
      if (needs.every((need) => enough[need].includes(unit))) gains[unit] += base.counts[group];
    }
  });
  return gains;
}

/** What some units cost on top of those that are there, with the set-up of each family that they begin. */
function pricing({ start }, there) {
  const begun = new Set(start.units.filter((_, unit) => there[unit]).map((unit) => unit.kin));
  const setups = new Map(Object.entries(start.setups).filter(([kin]) => !begun.has(kin)));
  return (units) => {
    let cost = 0;
    for (const unit of units) cost += start.units[unit].cost ?? 1;
    if (!setups.size) return cost;
    const kins = new Set(units.map((unit) => start.units[unit].kin));
    return cost + sum([...kins].map((kin) => setups.get(kin) ?? 0));
  };
}

/** The units that make a group run, by the cheapest way at each choice; null if --never rules it out. */
function completion(needs, allowedWays, costOf) {
  const units = new Set();
  const choices = [];
  for (const need of needs) {
    const ways = allowedWays[need];
    if (!ways.length) return null;
    if (ways.length > 1) choices.push(ways);
    else for (const unit of ways[0]) units.add(unit);
  }
  for (const ways of choices) {
    const costs = ways.map((way) => costOf(way.filter((unit) => !units.has(unit))));
    for (const unit of ways[costs.indexOf(Math.min(...costs))]) units.add(unit);
  }
  return [...units];
}

/** As the greedy strategy chooses: the missing units of the model whose completion adds most for its cost. */
function bestNextStep(base, result) {
  const costOf = pricing(base, result.there);
  const isAllowed = (rest) => rest.every((unit) => !base.start.units[unit].never);
  const allowedWays = result.rests.map((ways) => ways.filter(isAllowed));
  const waiting = [];
  result.unmet.forEach((needs, group) => {
    const units = needs.length ? completion(needs, allowedWays, costOf) : null;
    if (units) waiting.push({ units, needs, group, cost: costOf(units) });
  });
  waiting.sort((a, b) => a.cost - b.cost);

  const gainOf = gainCounter(base, result, waiting);
  let best = null;
  for (const { units, cost } of waiting.slice(0, MAX_PAIRS / waiting.length + 1)) {
    const { models, weight } = gainOf(units, best ? (best.weight * cost) / best.cost : -1);
    if (!best || weight * best.cost > best.weight * cost) best = { units, cost, models, weight };
  }
  return best;
}

/**
 * A function that gives what some units would add, or nothing where they cannot beat a given weight.
 * A group is filed under its rarest need, so most groups are never looked at.
 */
function gainCounter(base, { rests }, waiting) {
  const demand = rests.map(() => 0);
  for (const { needs } of waiting) for (const need of needs) demand[need] += 1;
  const filedUnder = rests.map(() => []);
  for (const entry of waiting) {
    entry.needs = [...entry.needs].sort((a, b) => demand[a] - demand[b]);
    filedUnder[entry.needs[0]].push(entry);
  }
  const filedWeight = filedUnder.map((entries) => sum(entries.map(({ group }) => base.weights[group])));
  const waysWith = base.whole.map(() => []);
  rests.forEach((ways, need) => {
    for (const rest of demand[need] ? ways : []) {
      for (const unit of new Set([rest[0], base.whole[rest[0]]])) waysWith[unit].push({ need, rest });
    }
  });
  const [chosen, met] = [new Uint8Array(base.whole.length), new Uint8Array(rests.length)];
  const isChosen = (unit) => chosen[unit] || chosen[base.whole[unit]];
  return (units, toBeat) => {
    chosen.fill(0);
    met.fill(0);
    for (const unit of units) chosen[unit] = 1;
    const newlyMet = [];
    for (const unit of units) {
      for (const { need, rest } of waysWith[unit]) {
        if (met[need] || !rest.every(isChosen)) continue;
        met[need] = 1;
        newlyMet.push(need);
      }
    }
    let [models, weight] = [0, 0];
    if (sum(newlyMet.map((need) => filedWeight[need])) < toBeat) return { models, weight };
    for (const need of newlyMet) {
      for (const { needs, group } of filedUnder[need]) {
        let place = 1;
        while (place < needs.length && met[needs[place]]) place += 1;
        if (place < needs.length) continue;
        models += base.counts[group];
        weight += base.weights[group];
      }
    }
    return { models, weight };
  };
}
