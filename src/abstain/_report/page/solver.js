"use strict";

// The best window on the page's tally, by trying them all. Cut i lies above the i lowest groups,
// and the window (i, j) abstains between its cuts. Ties go as in the library: to the window that
// abstains least, then to the lowest.

const SLACK = 1 + 1e-9;

function sumsBelow(values, price = 1) {
  const sums = new Float64Array(values.length + 1);
  values.forEach((value, group) => { sums[group + 1] = sums[group] + price * value; });
  return sums;
}

function sumsAbove(values, price = 1) {
  return sumsBelow([...values].reverse(), price).reverse();
}

// `prices` has one for each action. Unless review is `priced`, the objective is the cost per
// answered case. A gate never answers negative.
function bestWindow(tally, prices, priced, budget) {
  const weight = tally.negative.map((value, group) => value + tally.positive[group]);
  const below = sumsBelow(weight), above = sumsAbove(weight);
  const last = weight.length, total = below[last], allowed = budget * total * SLACK;
  const negative = sumsBelow(tally.units[0], prices[0]);
  const positive = sumsAbove(tally.units[1], prices[1]);

  function eachWindow(visit) {
    for (let i = 0; i <= (tally.gated ? 0 : last); i++) {
      let review = 0, queue = 0;
      for (let j = i; j <= last && queue <= allowed; j++) {
        const answers = negative[i] + positive[j];
        visit(i, j, queue, priced ? (answers + review) / total : answers / (below[i] + above[j]));
        review += prices[2] * tally.units[2][j];
        queue += weight[j];
      }
    }
  }

  let least = Infinity, best = null;
  eachWindow((i, j, queue, cost) => { if (cost < least) least = cost; });
  eachWindow((i, j, queue, cost) => {
    if (cost <= least * SLACK && (!best || queue * SLACK < best.queue)) best = { i, j, queue, cost };
  });
  const wrong = sumsBelow(tally.positive)[best.i] + sumsAbove(tally.negative)[best.j];
  return {
    ...best,
    total,
    cost: best.cost + tally.floor / total,
    error: wrong / (below[best.i] + above[best.j]),
  };
}
