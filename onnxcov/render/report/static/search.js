// What a search of the models means. Every term must hold.

/**
 * Gives a function from a text to its terms. The name of an operator or a unit finds the models that lack
 * just that, and any other word a part of a name or a result. `lacks:`, `uses:` and `name:` say which is meant.
 */
function searcher(data) {
  const { models, modelSets, opOf, operators } = data;
  const lowerNames = models.name.map((name) => name.toLowerCase());
  const units = data.starts.flatMap((start) => start.units.flatMap((unit) => [subjectOf(unit), unit.name]));
  const spelling = new Map([...operators.map(({ op }) => op), ...units].map((name) => [name.toLowerCase(), name]));

  function term(text, lacks) {
    const [, field, word] = text.match(/^(?:(lacks|uses|name):)?(.*)$/s);
    const name = spelling.get(word) ?? word;
    const bySet = (holds) => {
      const sets = modelSets.map((_, modelSet) => holds(modelSet));
      return (model) => sets[models.modelSet[model]];
    };
    const named = (model) => lowerNames[model].includes(word);
    if (field === "uses") {
      return { words: `using ${name}`, holds: bySet((set) => modelSets[set].some((it) => operators[opOf[it]].op === name)) };
    }
    if (field === "lacks" || (!field && spelling.has(word))) {
      const holds = bySet((set) => lacks(set).some((unit) => unit.name === name || unit.op === name));
      return { words: `lacking ${name}`, holds, alsoNamed: !field && lowerNames.some((it) => it.includes(word)) && word };
    }
    const hasResult = (model) => data.runs.some(({ results }) => results[model]?.status === word);
    return { holds: field ? named : (model) => named(model) || hasResult(model) };
  }

  return (text, lacks) => {
    const whole = text.trim().toLowerCase();
    const isOneName = spelling.has(whole.replace(/^(lacks|uses):/, ""));
    return (isOneName ? [whole] : whole.split(/\s+/).filter(Boolean)).map((part) => term(part, lacks));
  };
}
