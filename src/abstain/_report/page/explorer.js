// Connects the boxes to the solver. Everything is written as text, never as markup.

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const STOPS = 400, ODDS = 9;

const amount = (value, digits = 4) => Number.isFinite(value) ? value.toLocaleString("en-US", {
  maximumSignificantDigits: Math.min(21, Math.max(digits, Math.floor(Math.log10(Math.abs(value) || 1)) + 1)),
}) : "n/a";
const percent = (share) => Number.isFinite(share)
  ? `${amount(100 * share, share < 1 && share > 0.9994 ? 7 : 3)}%` : "n/a";
const show = (name, value) => (name.startsWith("cost") ? amount : percent)(value);

// A slider moves a cost by ratios around where it started, and a share by its odds.
function scaleOf({ kind, start }) {
  if (kind === "share") {
    return {
      stop: (share) => STOPS * (0.5 + Math.log(share / (1 - share)) / (2 * ODDS)),
      text(stop) {
        const rarer = Number((100 / (1 + Math.exp(ODDS * Math.abs(2 * stop / STOPS - 1)))).toPrecision(2));
        return stop === STOPS ? 100 : stop > STOPS / 2 ? Number((100 - rarer).toFixed(4)) : rarer;
      },
    };
  }
  const middle = Number(start) || 1;
  return {
    stop: (cost) => STOPS * (0.5 + Math.log10(cost / middle) / 4),
    text: (stop) => Number((middle * 10 ** (4 * stop / STOPS - 2)).toPrecision(2)),
  };
}

const controls = data.boxes.map((box) => {
  const input = element(box.key), slider = element(`${box.key}-slider`), scale = scaleOf(box);
  const follow = () => {
    const unlimited = (box.limit || box.key === "budget") && !box.floor ? Infinity : box.empty === "1" ? 0.5 : 0;
    const stop = input.value.trim() ? scale.stop(typed(input.value, box.kind)) : unlimited * STOPS;
    if (!Number.isNaN(stop)) slider.value = Math.min(STOPS, Math.max(0, stop));
  };
  slider.addEventListener("input", () => { input.value = slider.valueAsNumber && scale.text(slider.valueAsNumber); });
  input.addEventListener("input", follow);
  return { ...box, input, slider, follow };
});

// What is wrong with the boxes, if anything.
function mistake() {
  const mistakes = controls.flatMap(({ input, slider, kind, label, empty }) => {
    const text = input.value.trim(), value = typed(text, kind), isBad = text !== "" && Number.isNaN(value);
    input.setAttribute("aria-invalid", isBad);
    input.parentElement.classList.toggle("empty", !text);
    slider.setAttribute("aria-valuetext", text ? (kind === "share" ? percent : amount)(value) : empty);
    const range = kind === "share" ? "from 0 to 100" : "from 0 up, without a mark for thousands";
    return isBad ? [`“${label}” needs a number ${range}.`] : [];
  });
  return mistakes[0];
}

// Each answer that the limits keep the rule from ever giving.
function forbidden(goal, rule) {
  if (data.gated || !isTarget(goal)) return [];
  return [["npv", "fnr"], ["ppv", "fpr"]].flatMap((names, side) => {
    if (rule.values.shares[side] > 0) return [];
    const isOneSided = objective(goal) === "abstention" && Object.keys(goal.limits).every((name) =>
      /^(.pv|f.r)$/.test(name) && !names.includes(name));
    const why = isOneSided
      ? `a goal of least review gives only the answers that have a limit. Add one on ${names.map((name) => name.toUpperCase()).join(" or ")}, or seek the least cost`
      : "within these limits that answer is forbidden or does not pay";
    return [`This rule never answers ${data.labels[side]}: ${why}.`];
  });
}

function isBeaten(goal, { values, saved }) {
  const keeps = Object.entries({ ...goal.limits, abstention: goal.budget ?? 1 }).every(([name, bound]) =>
    FLOORS.includes(name) ? saved[name] >= bound : saved[name] <= bound);
  return keeps && saved[objective(goal)] * 1.001 < values[objective(goal)];
}

// How the command's rule and the download differ from each other, and from the saved rule.
function differences(goal, rule) {
  const method = methodFor(data, goal, rule), lost = data.lost.join(", ");
  const loss = lost && `The rule shown and its file have thresholds on ${data.score} alone. Unlike the saved rule, they do not look at ${lost} to decide. `;
  if (method === "exact") return `${loss}On these cases, this command fits the same rule.`;
  if (method) return `${loss}This command fits a rule that still looks at ${lost}, so it is not the rule shown.`;
  return `${loss}The file is the rule shown. This command fits afresh on every case, so its thresholds can differ.`;
}

function remarks(goal, rule) {
  const texts = rule.idle.map((name) => `The limit on “${data.names[name]}” has no effect: the rule is the same without it.`);
  if (objective(goal) === "abstention" && !limitsCost(goal) && Object.keys(goal.costs).length) {
    texts.push("The costs do not move this rule, because its goal is the least review.");
  }
  texts.push(...forbidden(goal, rule));
  if (!rule.exact && !data.richer && isBeaten(goal, rule)) {
    texts.push("The saved rule meets this goal better than any thresholds that the page tries.");
  }
  const broken = Object.entries(data.certified ?? {}).filter(([name, bound]) =>
    (FLOORS.includes(name) ? bound - rule.values[name] : rule.values[name] - bound) > 1e-9);
  element("live-breach").textContent = broken.map(([name, bound]) =>
    `This rule breaks a certified bound: “${data.names[name]}” is ${percent(rule.values[name])}, against ${percent(bound)}.`).join(" ");
  return texts.join(" ");
}

function accuracy(rule) {
  const best = `no other ${data.family} does better for this goal on these cases.`;
  const rough = "the page tries only some thresholds, so a full fit may find better ones.";
  if (data.certified) {
    return `Not certified: the certificate covers only the saved rule. ${rule.exact ? "Still," : "Also,"} ${rule.exact ? best : rough}`;
  }
  return (rule.exact ? `Exact: ${best}` : `Approximate: ${rough}`)
    + (data.richer ? " The saved rule is of another kind, and may do better." : "");
}

function compare(goal, rule) {
  const costs = !Object.keys(goal.costs).length ? [] : [isPriced(goal) ? "cost" : "cost_per_answer"];
  const names = new Set([...Object.keys(goal.limits), ...costs, "abstention", "error"]);
  element("live-figures").replaceChildren(...[...names].map((name) => {
    const line = document.createElement("tr");
    line.dataset.measure = name;
    line.append(Object.assign(document.createElement("th"), { scope: "row", textContent: data.names[name] }));
    for (const values of [rule.values, rule.saved]) {
      const cases = name === "abstention" && data.counted ? ` (${amount(Math.round(values.queue))})` : "";
      line.insertCell().textContent = show(name, values[name]) + cases;
    }
    return line;
  }));
}

function update() {
  const texts = Object.fromEntries(controls.map(({ key, input }) => [key, input.value]));
  const goal = goalOf(data, texts, element("cheapest").checked);
  goal.cheapest &&= isPriced(goal); // if review were free, the least cost would be to review all
  element("cheapest").parentElement.hidden = !isTarget(goal) || !isPriced(goal) || goal.budget !== null;
  const refused = mistake() ?? refusal(goal), rule = refused ? null : dial(data, goal);
  const none = `No ${data.family} ${data.complete && data.places ? "" : "that the page tries "}meets these limits on these cases.`;
  element("live-problem").textContent = rule ? "" : refused ?? none;
  element("live").hidden = element("result").hidden = element("takeaway").hidden = !rule;
  if (!rule) return;
  element("live-rule").textContent = sentence(data, rule);
  element("live-remarks").textContent = remarks(goal, rule);
  element("live-accuracy").textContent = accuracy(rule);
  element("live-differences").textContent = differences(goal, rule);
  // A span for each flag, so that no line breaks at its hyphens.
  element("live-command").replaceChildren(...fitLine(data, goal, rule).split(/(?<= )(?=-)/).map((text) =>
    Object.assign(document.createElement("span"), { textContent: text })));
  compare(goal, rule);
  if (data.file) {
    element("download").href = `data:application/json,${encodeURIComponent(ruleFile(data, goal, rule))}`;
  }
  if (data.places) {
    const ends = rule.cuts[0].map((cut) => data.places[cut]), band = document.querySelector("#live .plot .band");
    band.style.left = `${Math.min(...ends)}%`;
    band.style.width = `${Math.abs(ends[1] - ends[0])}%`;
  }
}

// The address holds each box that differs from its start, so that a reload or a link keeps it.
function changes() {
  const changed = controls.filter(({ input, start }) => input.value !== start);
  const query = new URLSearchParams(changed.map(({ key, input }) => [key, input.value]));
  if (element("cheapest").checked !== data.cheapest) query.set("cheapest", element("cheapest").checked);
  element("explorer").classList.toggle("untouched", !String(query));
  return String(query);
}

// Browsers ignore a page that changes its address 100 or 200 times in ten seconds, so after a burst
// of changes the later ones wait a moment.
let writes = [], waiting = null;

function writeAddress() {
  clearTimeout(waiting);
  waiting = null;
  writes = [...writes.slice(-19), Date.now()];
  try {
    history.replaceState(null, "", `#${changes()}`);
  } catch { /* a notebook's frame has no address */ }
}

function remember() {
  changes();
  if (writes.length < 20 || Date.now() - writes[0] > 10000) writeAddress();
  else waiting ??= setTimeout(writeAddress, 200);
}

// On a phone the results follow the box that is in use.
const narrow = matchMedia("screen and (max-width: 720px)");

function placeResults(control) {
  if (!narrow.matches || !control) document.querySelector(".outcome").prepend(element("results"));
  else if (control.nextElementSibling !== element("results")) control.after(element("results"));
}

// A slider stays under the finger, and a box moves up as far as its results need.
function respond({ target }) {
  const control = target.closest(".control, .switch"), top = control.getBoundingClientRect().top;
  placeResults(control);
  update();
  remember();
  if (!narrow.matches) return;
  scrollBy(0, control.getBoundingClientRect().top - top);
  const { offsetTop, height } = visualViewport;
  const hidden = element("results").getBoundingClientRect().bottom - offsetTop - height;
  if (target.type === "text" && hidden > 0) scrollBy(0, Math.min(hidden, top - offsetTop));
}

function restore(hash) {
  const query = new URLSearchParams(hash.slice(1));
  for (const { key, start, input, follow } of controls) {
    input.value = query.get(key) ?? start;
    follow();
    if (query.get(key) && input.closest("details")) input.closest("details").open = true;
  }
  element("cheapest").checked = query.has("cheapest") ? query.get("cheapest") === "true" : data.cheapest;
  changes();
  update();
}

element("controls").addEventListener("input", respond);
for (const end of ["pointerup", "keyup"]) addEventListener(end, () => waiting && writeAddress());
narrow.addEventListener("change", () => placeResults(null));
element("controls").addEventListener("submit", (event) => event.preventDefault());
element("start-over").addEventListener("click", () => { placeResults(null); restore(""); remember(); });
addEventListener("hashchange", () => restore(location.hash));
addEventListener("beforeprint", () => { placeResults(null); element("more").open = true; });
element("explorer").hidden = false;
restore(location.hash);
if (changes()) element("explorer").scrollIntoView();
