// A selection as a profile: the start's own profile, widened by each unit that is ticked.

const DEFAULT_DOMAIN = "ai.onnx";

function profileYaml(start, ticked) {
  const { format, name, ops, opsets, falls_back, measured, free_constants } = start.profile;
  const entries = new Map(ops.map(({ op, ...entry }) => [op, structuredClone(entry)]));
  const constantsFree = free_constants ?? entries.get("Constant")?.status !== "no";
  const changes = [...start.have, ...ticked];
  for (const op of new Set(changes.map((change) => change.op).filter(Boolean))) {
    const { variants = [], note } = entries.get(op) ?? {};
    entries.set(op, { variants: widened(variants, changes.filter((change) => change.op === op)), note });
  }
  const ranges = new Map(Object.entries(typeof opsets === "string" ? { [DEFAULT_DOMAIN]: opsets } : (opsets ?? {})));
  for (const [domain, current] of ranges) {
    const inDomain = ({ kind, subject }) => kind === "opset" && (subject || DEFAULT_DOMAIN) === domain;
    const added = changes.filter(inDomain).map((change) => change.value);
    if (added.length) ranges.set(domain, widenedRange(current, added, domain, entries));
  }
  const head = {
    format,
    name: "what-if",
    title: ops.length ? `${name}, with ${counted(changes.length, "addition")}` : undefined,
    opsets: ranges.size ? Object.fromEntries(ranges) : undefined,
    falls_back,
    measured,
    free_constants: constantsFree,
  };
  const lines = [
    ...definedEntries(head).map(([key, value]) => `${key}: ${flow(value)}`),
    "ops:",
    ...[...entries.keys()].sort().map((op) => `  - ${entryYaml(op, entries.get(op))}`),
  ];
  return `${lines.join("\n")}\n`;
}

/** An operator's variants after some changes. Those for a new version copy the limits of the old ones. */
function widened(variants, changes) {
  if (changes.some((change) => change.kind === "operator")) return [{}];
  const given = (kind) => changes.filter((change) => change.kind === kind);
  const kernels = variants.filter((variant) => !variant.through_body);
  const versions = given("version").map((change) => change.value);
  const types = given("type").map((change) => change.value);
  const added = [];
  if (versions.length) {
    const copies = (kernels.length ? kernels : [{}]).map(({ opsets, ...limits }) =>
      JSON.stringify({ ...limits, versions: versions.join(", ") }),
    );
    added.push(...[...new Set(copies)].map((copy) => JSON.parse(copy)));
  }
  for (const variant of [...variants, ...added]) {
    for (const allowed of [variant.types, ...Object.values(variant.operand_types ?? {})].filter(Boolean)) {
      allowed.push(...types.filter((type) => !allowed.includes(type)));
    }
    if (given("restriction").length) for (const key of ["restriction", "restricted"]) delete variant[key];
    for (const { subject, value } of given("attribute")) variant.attributes?.[subject]?.push(value);
  }
  if (types.length) {
    const bodies = variants.filter((variant) => variant.through_body);
    added.push(...(variants.length ? bodies : [{}]).map(({ versions }) => ({ versions, types })));
  }
  return [...variants, ...added];
}

/** A backend's opsets are one range, so where the ticks leave a gap, each operator names its own opsets. */
function widenedRange(current, added, domain, entries) {
  const [[low, high]] = spansOf(current);
  const range = [Math.min(low, ...added), Math.max(high, ...added)];
  const outside = added.filter((opset) => opset < low || opset > high);
  if (low - range[0] + (high < Infinity ? range[1] - high : 0) > new Set(outside).size) {
    const loaded = [[low, high], ...outside.map((opset) => [opset, opset])];
    for (const [op, entry] of entries) {
      if ((op.includes(".") ? op.slice(0, op.lastIndexOf(".")) : DEFAULT_DOMAIN) !== domain) continue;
      entry.variants = entry.variants.flatMap((variant) => {
        const both = overlap(spansOf(variant.opsets ?? "0+"), loaded);
        return both.length ? [{ ...variant, opsets: both.map(spanText).join(", ") }] : [];
      });
    }
  }
  return spanText(range);
}

function spansOf(text) {
  return [...String(text).matchAll(/(\d+)(\+)?(?:-(\d+))?/g)].map(([, low, open, high]) => [
    Number(low),
    open ? Infinity : Number(high ?? low),
  ]);
}

const spanText = ([low, high]) => (high === Infinity ? `${low}+` : `${low}-${high}`);

function overlap(spans, others) {
  return spans
    .flatMap(([low, high]) => others.map(([from, to]) => [Math.max(low, from), Math.min(high, to)]))
    .filter(([low, high]) => low <= high);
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
