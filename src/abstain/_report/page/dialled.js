// A goal's best rule as words, as a rule file and as a command. `data` is what the page holds.

// Why `abstain fit` would refuse a goal, if it would.
function refusal(goal) {
  const has = (name) => name in goal.costs, aim = objective(goal);
  if (!has("abstain") && has("abstain_on_positive") !== has("abstain_on_negative")) {
    return "Give a cost of review for both classes.";
  }
  if (!isPriced(goal)) {
    if (has("reviewer_error")) return "Give a cost of review too, or no share of wrong reviews.";
    if (goal.budget === null && aim !== "abstention") return "Give a cost of review, or a limit on it.";
  }
  if ((aim === "cost_per_answer" || limitsCost(goal)) && (has("true_positive") || has("true_negative"))) {
    return "A cost per answered case cannot include a cost for right answers.";
  }
  if ("error" in goal.limits && limitsCost(goal) && Object.keys(goal.costs).length) {
    return "Limit either the error or the cost among answered cases, not both.";
  }
  return null;
}

// For each part, the cuts [i, j] among its `own` groups; null if no rule meets the goal.
function cutsFor(data, own, goal) {
  if (data.segmented && isTarget(goal)) { // a segment that cannot meet a target is all reviewed
    const found = own.map((groups) => bestWindow(groups, data.unscored.map(() => 0), data.gated, goal));
    const isMet = (goal.budget ?? 1) < 1 ? found.every(Boolean) : found.some(Boolean);
    return isMet ? found.map((best, part) => best ? [best.i, best.j] : [0, own[part].length]) : null;
  }
  const best = bestWindow(data.groups, data.unscored, data.gated, goal);
  return best && own.map((_, part) => [best.i, best.j].map((cut) =>
    data.owners.slice(0, cut).filter((owner) => owner === part).length));
}

// The best rule for a goal: each part's thresholds, the measures, and the limits that do not bind.
function dial(data, goal) {
  const own = data.parts.map((_, part) => data.groups.filter((_, at) => data.owners[at] === part));
  const cuts = cutsFor(data, own, goal);
  if (!cuts) return null;
  const single = cutsFor(data, own, { costs: goal.costs, limits: {}, budget: 0 });
  const zonesOf = (ends) => [0, 1, 2].map((zone) =>
    own.flatMap((groups, part) => groups.slice(ends[part][zone - 1], ends[part][zone])));
  const zones = zonesOf(cuts);
  zones[1].push(data.unscored);

  const changesNothing = (change) => String(cutsFor(data, own, { ...goal, ...change })) === String(cuts);
  const lifted = (name) => FLOORS.includes(name) ? -Infinity : Infinity;
  const idle = Object.keys(goal.limits).filter((name) =>
    changesNothing({ limits: { ...goal.limits, [name]: lifted(name) } }));
  const free = goal.budget === null
    || ((goal.budget > 0 || isPriced(goal)) && changesNothing({ budget: 1 }));
  if (goal.budget !== null && free) idle.push("abstention");

  const triesAll = own.length === 1 || (data.segmented && isTarget(goal) && !data.unscored.some(Boolean));
  const unreviewed = measures(zonesOf(single), goal.costs).cost_per_answer;
  const improving = (values) => ({ ...values, improvement: 1 - values.cost_per_answer / unreviewed });
  return {
    cuts, idle,
    exact: data.complete && triesAll,
    thresholds: data.parts.map(({ thresholds }, part) => ({
      first: thresholds[cuts[part][0]], second: thresholds[cuts[part][1]], single: thresholds[single[part][0]],
    })),
    values: improving(measures(zones, goal.costs)),
    saved: improving(measures(data.saved.map((group) => [group]), goal.costs)),
  };
}

function clause(data, { first, second }) {
  const [under, over] = data.flipped ? [">=", "<"] : ["<", ">="];
  const [lowest, highest] = data.flipped ? ["inf", "-inf"] : ["-inf", "inf"];
  const [negative, positive] = data.labels;
  if (first === lowest && second === highest) return "always abstain";
  if (second === lowest) return data.gated ? "always keep the answer" : `always answer ${positive}`;
  if (first === highest) return `always answer ${negative}`;
  const high = `if ${data.score} ${over} ${second}`;
  if (data.gated) return `keep the answer ${high}, and otherwise abstain`;
  const sides = [];
  if (first !== lowest) sides.push(`${negative} if ${data.score} ${under} ${first}`);
  if (second !== highest) sides.push(`${positive} ${high}`);
  if (data.flipped) sides.reverse();
  return `answer ${first === second ? sides.join(" and ") : `${sides.join(", ")}, and otherwise abstain`}`;
}

function sentence(data, rule) {
  return data.parts.map(({ name }, part) => {
    const text = `${name === null ? "" : `for ${name}, `}${clause(data, rule.thresholds[part])}.`;
    return text[0].toUpperCase() + text.slice(1);
  }).join("\n");
}

// A cost as the library takes it: a number, or a multiple of an expression.
function written({ value, expression }) {
  return !expression ? value : value === 1 ? expression : value && `${value} * (${expression})`;
}

function ruleFile(data, goal, rule) {
  const prices = Object.entries(goal.costs).map(([name, cost]) => [name, written(cost)]);
  const costs = prices.length ? { kind: "costs", ...Object.fromEntries(prices) } : undefined;
  const kind = isTarget(goal) ? "target" : "budget", max_abstention = goal.budget ?? undefined;
  const minimize = isTarget(goal) && goal.cheapest ? "cost" : undefined;
  const whole = {
    goal: isTarget(goal) || goal.budget !== null
      ? { kind, ...goal.limits, max_abstention, minimize, costs } : costs,
    method: rule.exact ? "exact" : "approximate",
    shares: rule.values.shares.slice(data.gated ? 1 : 0),
  };
  return data.file.replace(/"\\u0000([a-z]+) ?(\d*)"/g, (_, slot, part) => {
    if (slot in whole) return JSON.stringify(whole[slot]);
    const threshold = rule.thresholds[part][slot];
    return threshold.endsWith("inf") ? `"${threshold}"` : threshold;
  });
}

// The method that keeps the saved rule's kind, or else the one that repeats an exact answer.
function methodFor(data, goal, rule) {
  const readsColumn = Object.values(goal.costs).some(({ value, expression }) => value && expression);
  if (data.method && readsColumn && !isTarget(goal)) return data.method;
  return rule.exact ? "exact" : null;
}

function fitLine(data, goal, rule) {
  const quoted = (word) => /^[\w.+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  const flags = data.boxes.flatMap(({ key, limit, flag }) => {
    const cost = goal.costs[key], bound = key === "budget" ? goal.budget : goal.limits[limit];
    const value = cost ? written(cost) : bound ?? null;
    return value === null ? [] : [flag, value === 1 && !cost && limit !== "cost_per_answer"
      ? "100%" : quoted(String(value))];
  });
  if (isTarget(goal) && goal.cheapest) flags.push("--minimize", "cost");
  const method = methodFor(data, goal, rule);
  if (method) flags.push("--method", method);
  return [data.command, ...flags, "-o", "chosen-rule.json"].join(" ");
}

// The number that a person typed, or NaN. "0,5" is a half, and "1,000" could be one or a thousand.
function typed(text, kind) {
  const bare = text.trim().replace(kind === "share" ? /\s*%$/ : /$/, "");
  if (!/^(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(bare) || /^[1-9]\d{0,2},\d{3}$/.test(bare)) return NaN;
  const value = Number(bare.replace(",", "."));
  if (kind === "share") return value <= 100 ? Number((value / 100).toPrecision(15)) : NaN;
  return value <= 1e100 ? value : NaN;
}

// The goal that the boxes state, given the text in each. An empty box states nothing.
function goalOf(data, texts, cheapest) {
  const goal = { costs: {}, limits: {}, budget: null, cheapest };
  for (const { key, kind, limit, column, expression } of data.boxes) {
    if (!texts[key].trim()) continue;
    const value = typed(texts[key], kind);
    if (key === "budget") goal.budget = value;
    else if (limit) goal.limits[limit] = value;
    else if (value || !/^(true|reviewer)_/.test(key)) goal.costs[key] = { value, column, expression };
  }
  if (Object.keys(goal.costs).length) {
    for (const { key, empty, column, expression } of data.boxes) {
      if (empty === "1") goal.costs[key] ??= { value: 1, column, expression };
    }
  }
  return goal;
}
