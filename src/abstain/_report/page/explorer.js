// Connects the controls to the solver. Everything is written as text, never as markup.

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const band = document.querySelector(".chart.live .plot .band");
const STOPS = 400;

const amount = (value, digits = 4) => value.toLocaleString("en-US", {
  maximumSignificantDigits: Math.min(21, Math.max(digits, Math.floor(Math.log10(value || 1)) + 1)),
});
const percent = (share) => Number.isNaN(share) ? "n/a"
  : `${amount(100 * share, share < 1 && share > 0.9994 ? 7 : 3)}%`;

// A number box with a slider that runs through zero and then from `low` to `high` by ratios.
function control(key, start, low, high, most) {
  const box = element(key), slider = element(`${key}-slider`);
  const valid = () => box.valueAsNumber >= 0 && box.valueAsNumber <= most;
  const follow = () => {
    slider.value = box.valueAsNumber > 0
      ? Math.max(1, STOPS * Math.log(box.valueAsNumber / low) / Math.log(high / low)) : 0;
  };
  slider.addEventListener("input", () => {
    const stop = slider.valueAsNumber;
    box.value = stop && Number((low * (high / low) ** (stop / STOPS)).toPrecision(2));
  });
  box.addEventListener("input", () => valid() && follow());
  return { box, slider, valid, reset() { box.value = start; follow(); } };
}

const prices = data.controls.map(({ key, value }) => {
  const middle = value || Math.max(...data.controls.map((other) => other.value)) || 1;
  return control(key, value, middle / 100, middle * 100, 1e100);
});
const startBudget = Number((100 * data.budget).toPrecision(14));
const budget = control("budget", startBudget, 100 * data.least_budget, 100, 100);

function sentence({ i, j }) {
  const last = data.thresholds.length - 1, [negative, positive] = data.labels;
  const [under, over] = data.flipped ? [">=", "<"] : ["<", ">="];
  if (i === 0 && j === last) return "Always abstain.";
  if (j === 0) return data.gated ? "Always keep the answer." : `Always answer ${positive}.`;
  if (i === last) return `Always answer ${negative}.`;
  const high = `if ${data.name} ${over} ${data.thresholds[j]}`;
  if (data.gated) return `Keep the answer ${high}, and otherwise abstain.`;
  const sides = [];
  if (i > 0) sides.push(`${negative} if ${data.name} ${under} ${data.thresholds[i]}`);
  if (j < last) sides.push(`${positive} ${high}`);
  if (data.flipped) sides.reverse();
  return `Answer ${i === j ? sides.join(" and ") : `${sides.join(", ")}, and otherwise abstain`}.`;
}

function accuracy(priced, share) {
  if (data.exact || (data.exact_without_budget && priced && share === 1)) {
    return "Exact: no other thresholds do better on these cases.";
  }
  return `Approximate: the page holds ${amount(data.thresholds.length)} of the possible thresholds. `
    + "The figures are true of the ones shown, but a full fit may find slightly better ones.";
}

function update() {
  const priced = element("priced").checked, controls = [...prices, budget];
  prices[2].box.disabled = prices[2].slider.disabled = !priced;
  controls.forEach(({ box, valid }) => box.setAttribute("aria-invalid", !valid()));
  if (!controls.every(({ valid }) => valid())) {
    element("live-accuracy").textContent =
      "Not updated: costs must be numbers from 0 up, and the limit from 0 to 100.";
    return;
  }
  const values = prices.map(({ box }) => box.valueAsNumber), share = budget.box.valueAsNumber / 100;
  const best = bestWindow(data, values, priced, share);
  const texts = {
    rule: sentence(best),
    review: percent(best.queue / best.total),
    queue: data.weighted ? "by weight" : `${amount(best.queue)} of ${amount(best.total)} cases`,
    measure: priced ? "Cost per case" : "Cost per answered case",
    cost: amount(best.cost),
    baseline: `${amount(bestWindow(data, values, priced, 0).cost)} without review`,
    error: percent(best.error),
    accuracy: accuracy(priced, share),
  };
  for (const [key, text] of Object.entries(texts)) element(`live-${key}`).textContent = text;
  const ends = [data.places[best.i], data.places[best.j]];
  band.style.left = `${Math.min(...ends)}%`;
  band.style.width = `${Math.abs(ends[1] - ends[0])}%`;
}

function reset() {
  [...prices, budget].forEach((each) => each.reset());
  element("priced").checked = data.priced;
  update();
}

element("controls").addEventListener("input", update);
element("start-over").addEventListener("click", reset);
element("explorer").hidden = false;
reset();
