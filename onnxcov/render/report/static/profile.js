// A selection as a profile: the start's own profile, with each ticked unit done.

function profileYaml(start, ticked) {
  const { name, title, source, date, ops, also = [], free_constants, ...kept } = start.profile;
  const entries = new Map(ops.map(({ op, ...entry }) => [op, entry]));
  const constantsFree = free_constants ?? entries.get("Constant")?.status !== "no";
  const changes = [...start.have, ...ticked];
  const lifted = changes.filter(({ op }) => !op);
  for (const op of new Set(changes.map((change) => change.op).filter(Boolean))) {
    const { variants = [], note } = entries.get(op) ?? {};
    const its = changes.filter((change) => change.op === op);
    const [widened, rest] = withChanges(variants, its, start.bodies.includes(op));
    if (widened.length > variants.length || !rest.length) entries.set(op, { variants: widened, note });
    lifted.push(...rest);
  }
  const done = [...new Set([...also, ...lifted.map((unit) => unit.name)])].sort();
  const head = {
    name: "what-if",
    title: ops.length ? `${name}, with ${counted(changes.length, "addition")}` : undefined,
    ...kept,
    free_constants: constantsFree,
    also: done.length ? done : undefined,
  };
  const lines = [
    ...definedEntries(head).map(([key, value]) => `${key}: ${flow(value)}`),
    "ops:",
    ...[...entries.keys()].sort().map((op) => `  - ${entryYaml(op, entries.get(op))}`),
  ];
  return `${lines.join("\n")}\n`;
}

/** An operator's variants after some changes, and the changes that `also` must name. */
function withChanges(variants, changes, runsAsBody) {
  const valuesOf = (kind) => changes.filter((change) => change.kind === kind).map((change) => change.value);
  if (valuesOf("operator").length) return [[{}], []];
  const kernels = variants.filter((variant) => !variant.through_body);
  const [versions, types] = [valuesOf("version").join(", "), valuesOf("type")];
  if (!kernels.length) {
    const added = [...(versions ? [{ versions }] : []), ...(types.length ? [{ types }] : [])];
    return [[...variants, ...added], changes.filter(({ kind }) => kind !== "version" && kind !== "type")];
  }
  // Where only a function body has the version, no limit of a kernel is left to lift, so the kernels get it.
  const copies = versions && runsAsBody ? kernels.map(({ opsets, ...limits }) => ({ ...limits, versions })) : [];
  return [[...variants, ...copies], changes];
}

function entryYaml(op, { status, variants, ...remarks }) {
  const [only] = variants;
  const support = !only ? { status: "no" } : variants.length === 1 ? only : { variants };
  const limits = definedEntries({ ...support, ...remarks });
  return limits.length ? `${flow(op)}: ${flow(Object.fromEntries(limits))}` : flow(op);
}

const definedEntries = (object) => Object.entries(object).filter(([, value]) => value !== undefined);

/** YAML on one line. Any text but a plain word is quoted. */
function flow(value) {
  if (Array.isArray(value)) return `[${value.map(flow).join(", ")}]`;
  if (typeof value === "object") {
    return `{${definedEntries(value).map(([key, inner]) => `${flow(key)}: ${flow(inner)}`).join(", ")}}`;
  }
  return typeof value === "string" && /^[A-Za-z][\w.-]*$/.test(value) ? value : JSON.stringify(value);
}
