"use strict";

// The best window on the page's groups, by trying them all. Cut i lies above the i lowest groups,
// and the window (i, j) abstains between its cuts. Goals and ties mean what they do in the library.
//
// A group holds the weight of its negatives and of its positives. A cost that varies by case has
// a further pair of sums, at its `column`. A goal is { costs, limits, budget, cheapest }.

const SLACK = 1 + 1e-9;
const FLOORS = ["ppv", "npv", "improvement"];

const isTarget = (goal) => Object.keys(goal.limits).length > 0;
const isPriced = (goal) => "abstain" in goal.costs || "abstain_on_positive" in goal.costs;
const limitsCost = (goal) => "cost_per_answer" in goal.limits || "improvement" in goal.limits;

// The measure that a goal minimises.
function objective(goal) {
  if (isTarget(goal)) return goal.cheapest || goal.budget !== null ? "cost" : "abstention";
  return isPriced(goal) || goal.budget === 0 ? "cost" : "cost_per_answer";
}

// A group's weights, and what it costs to call it negative, to call it positive and to review it.
function priced(group, costs) {
  const paid = (side, ...names) => {
    const cost = names.map((name) => costs[name]).find(Boolean);
    return cost && cost.value * group[cost.column + side];
  };
  const falseAlarms = paid(0, "false_positive", "error") ?? group[0];
  const misses = paid(1, "false_negative", "error") ?? group[1];
  const reviews = (paid(0, "abstain_on_negative", "abstain") ?? 0)
    + (paid(1, "abstain_on_positive", "abstain") ?? 0);
  return {
    negatives: group[0], positives: group[1], weight: group[0] + group[1],
    low: misses + (paid(0, "true_negative") ?? 0),
    high: falseAlarms + (paid(1, "true_positive") ?? 0),
    review: reviews + (costs.reviewer_error?.value ?? 0) * (falseAlarms + misses),
  };
}

// For each cut, the sums of the priced groups that come before it.
function running(groups, costs) {
  const sums = [priced([0, 0], {})];
  for (const group of groups) {
    const next = priced(group, costs);
    for (const key in next) next[key] += sums.at(-1)[key];
    sums.push(next);
  }
  return sums;
}

// Every measure of a rule, from the groups that it calls negative, reviews and calls positive.
function measures(zones, costs) {
  const [low, middle, high] = zones.map((groups) => running(groups, costs).at(-1));
  const all = (key) => low[key] + middle[key] + high[key];
  const answered = low.weight + high.weight, wrong = low.positives + high.negatives;
  return {
    cost: (low.low + middle.review + high.high) / all("weight"),
    cost_per_answer: (low.low + high.high) / answered,
    abstention: middle.weight / all("weight"),
    error: wrong / answered,
    overall_error: wrong / all("weight"),
    ppv: high.positives / high.weight, npv: low.negatives / low.weight,
    fnr: low.positives / all("positives"), fpr: high.negatives / all("negatives"),
    queue: middle.weight,
    shares: [low, high, middle].map((zone) => zone.weight / all("weight")),
  };
}

// The cuts { i, j }, or null if no window meets the goal. `unscored` always goes to review, and a
// gate never answers negative.
function bestWindow(groups, unscored, gated, goal) {
  const { limits, budget } = goal, aim = objective(goal), last = groups.length;
  const costs = aim === "abstention" && !limitsCost(goal) ? {} : goal.costs;
  const below = running(groups, costs), above = running([...groups].reverse(), costs).reverse();
  const reviews = groups.map((group) => priced(group, costs)), rest = priced(unscored, costs);
  const all = (key) => below[last][key] + rest[key];
  const room = Math.max((budget ?? 1) * all("weight") * SLACK - rest.weight, budget === 0 ? 0 : -1);

  const most = (name) => name in limits
    ? (FLOORS.includes(name) ? 1 - limits[name] : limits[name]) * SLACK : Infinity;
  const within = (name, part, whole) => !(part > most(name) * whole);
  // With limits on one side alone, the least review gives only that side's answer.
  const sided = aim === "abstention" && Object.keys(limits).every((name) => /^(.pv|f.r)$/.test(name));
  const noLow = gated || (sided && !("npv" in limits || "fnr" in limits));
  const noHigh = sided && !("ppv" in limits || "fpr" in limits);
  const lowFits = below.map((sum, i) => !(noLow && i > 0)
    && within("npv", sum.positives, sum.weight) && within("fnr", sum.positives, all("positives")));
  const highFits = above.map((sum, j) => !(noHigh && j < last)
    && within("ppv", sum.negatives, sum.weight) && within("fpr", sum.negatives, all("negatives")));
  const single = Math.min(...below.map((sum, i) => gated && i ? Infinity : sum.low + above[i].high));
  const improved = "improvement" in limits ? most("improvement") * single / below[last].weight : Infinity;
  const mostCost = Math.min(most("cost_per_answer"), improved);
  const mostError = most("error"), mostWrong = most("overall_error") * all("weight");
  const mustAnswer = isTarget(goal) || aim !== "cost";

  // `visit` gets the objective, and what breaks its ties.
  function eachWindow(visit) {
    for (let i = 0; i <= last; i++) {
      for (let j = i, queue = 0, review = 0; lowFits[i] && queue <= room; j++) {
        const answered = below[i].weight + above[j].weight, cost = below[i].low + above[j].high;
        const wrong = below[i].positives + above[j].negatives;
        const misses = wrong > mostWrong || wrong > mostError * answered || cost > mostCost * answered;
        if (highFits[j] && !misses && (answered || !mustAnswer)) {
          if (aim === "abstention") visit(i, j, queue, cost);
          else visit(i, j, aim === "cost" ? cost + review : cost / answered, queue);
        }
        if (j === last) break;
        queue += reviews[j].weight;
        review += reviews[j].review;
      }
    }
  }

  let least = Infinity, best = null;
  eachWindow((i, j, value) => { if (value < least) least = value; });
  eachWindow((i, j, value, tie) => {
    if (value <= least * SLACK && (!best || tie * SLACK < best.tie)) best = { i, j, tie };
  });
  return best;
}
