"use strict";
const model = JSON.parse(document.getElementById("model").textContent);

// Evaluating the description. A missing value is null.

const NEW_LEVEL = Symbol("another level");
const OPERATIONS = {
  add: (...terms) => terms.reduce((a, b) => a + b, 0),
  subtract: (a, b) => a - b,
  multiply: (...factors) => factors.reduce((a, b) => a * b, 1),
  divide: (a, b) => a / b,
  power: Math.pow,
  log: Math.log,
  log2: wholeAtPowers(Math.log2, (n) => 2 ** n),
  log10: wholeAtPowers(Math.log10, (n) => Number(`1e${n}`)),
  log1p: Math.log1p,
  exp: Math.exp,
  logistic: (a) => 1 / (1 + Math.exp(-a)),
  sqrt: Math.sqrt,
  abs: Math.abs,
  floor: Math.floor,
  least: Math.min,
  greatest: Math.max,
  "<": (a, b) => Number(a < b),
  "<=": (a, b) => Number(a <= b),
  ">": (a, b) => Number(a > b),
  ">=": (a, b) => Number(a >= b),
  "==": (a, b) => Number(a === b),
  "!=": (a, b) => Number(a !== b),
};

/** A browser's logarithm may fall just short of a whole number. */
function wholeAtPowers(log, power) {
  return (a) => (power(Math.round(log(a))) === a ? Math.round(log(a)) : log(a));
}

/** A boolean is the number 1 or 0, also as a label. */
function plain(value) {
  return typeof value === "boolean" ? Number(value) : value;
}

function operate(name, values) {
  if (name === "is null") return Number(values[0] === null);
  if (name === "coalesce") return values.find((value) => value !== null) ?? null;
  if (name === "if") return values[0] === null ? null : values[values[0] === 0 ? 2 : 1];
  if (values.includes(null)) return null;
  const result = OPERATIONS[name](...values.map((value) => (value === NEW_LEVEL ? NaN : value)));
  return Number.isNaN(result) ? null : result;
}

/** Along one argument after another. `start` is the place among the values that the earlier ones lead to. */
function interpolate(node, point, axis = 0, start = 0) {
  if (axis === point.length) return node.values[start];
  const knots = node.knots[axis];
  const at = (k) => interpolate(node, point, axis + 1, start * knots.length + k);
  const above = knots.findIndex((knot) => knot > point[axis]);
  if (above <= 0) return at(above === 0 ? 0 : knots.length - 1);
  const share = (point[axis] - knots[above - 1]) / (knots[above] - knots[above - 1]);
  return (1 - share) * at(above - 1) + share * at(above);
}

/** A function from a node to its value, for a Map of the columns' values. */
function evaluator(columns) {
  const variables = [];
  function evaluate(node) {
    if (node === null || typeof node !== "object") return plain(node);
    switch (node.kind) {
      case "Number":
        return Number(node.text);
      case "TableColumn":
        return plain(columns.get(node.name));
      case "Computed":
        return variables[node.index];
      case "Operation":
        return operate(node.name, node.arguments.map(evaluate));
      case "Lookup": {
        const label = evaluate(node.of);
        const place = node.keys.map(evaluate).indexOf(label);
        return label === null ? null : evaluate(place < 0 ? node.otherwise : node.values[place]);
      }
      case "Interpolation": {
        const point = node.of.map(evaluate);
        return point.includes(null) ? null : interpolate(node, point);
      }
    }
  }
  for (const node of model.variables) variables.push(evaluate(node));
  return evaluate;
}

// The inputs. Each has `read`, which gives a `value` once there is one, and perhaps a `notice`.

/** Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function rounded(value, digits) {
  const shown = Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
  return String(shown).replace(/^-/, "−");
}

function parseNumber(text) {
  if (/[1-9]\d*,\d{3}$/.test(text)) return NaN; // 1,500 is read in two ways around the world
  const spelt = text.replace("−", "-").replace(",", ".");
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(spelt) ? Number(spelt) : NaN;
}

function numberInput(field, id) {
  const [low, high] = field.range ?? [-Infinity, Infinity];
  const ends = [rounded(low, 4), rounded(high, 4)];
  const range = ends.join(" to ");
  // A phone's decimal keypad may have no minus sign.
  const box = element("input", { id, type: "text", inputMode: low >= 0 ? "decimal" : "text" });
  const missing = element("input", { id: `${id}-missing`, type: "checkbox", ariaLabel: `${field.name} is missing` });
  box.setAttribute("aria-describedby", `${id}-hint`);
  function read() {
    const text = box.value.trim();
    const value = parseNumber(text);
    const isWrong = !missing.checked && text !== "" && !Number.isFinite(value);
    box.disabled = missing.checked;
    box.ariaInvalid = String(isWrong);
    if (missing.checked) return { value: null };
    if (isWrong) return { notice: `${field.name}: “${text}” is not a number. Write it like 1500 or 2.5.` };
    if (text === "") return {};
    // An end of the range, typed as it is shown, is inside it.
    const isInside = (low <= value && value <= high) || ends.includes(rounded(value, 15));
    if (isInside) return { value };
    return { value, notice: `${field.name} is outside the training range, ${range}. The model is untested there.` };
  }
  const controls = field.may_be_missing ? [box, element("label", {}, missing, "missing")] : [box];
  const hint = low === 0 && high === 1 ? `${range} (no = 0, yes = 1)` : range; // a boolean column is read as a number
  return { controls, read, hint: field.range ? hint : "" };
}

function levelInput(field, id) {
  const choices = [["Choose…", {}], ...field.levels.map((value) => [String(value), { value }])];
  const notice = `The model has not seen this level of ${field.name}.`;
  if (field.may_be_new) choices.push(["(another level)", { value: NEW_LEVEL, notice }]);
  if (field.may_be_missing) choices.push(["(missing)", { value: null }]);
  const select = element("select", { id }, ...choices.map(([text]) => element("option", {}, text)));
  return { controls: [select], read: () => choices[select.selectedIndex][1], hint: "" };
}

const form = document.getElementById("inputs");
const inputs = model.fields.map((field, k) => {
  const id = `field-${k}`;
  const { controls, read, hint } = (field.levels === null ? numberInput : levelInput)(field, id);
  const heading = [element("label", { htmlFor: id }, field.name), element("small", { id: `${id}-hint` }, hint)];
  form.append(element("div", { className: "field" }, ...heading, element("div", { className: "entry" }, ...controls)));
  return () => ({ name: field.name, ...read() });
});

// The result.

function percent(chance) {
  if (chance > 0 && chance < 0.001) return "under 0.1%";
  if (chance < 1 && chance > 0.999) return "over 99.9%";
  return `${(100 * chance).toFixed(1)}%`;
}

/** A label that was made for a plot's axis, as the start of a sentence. */
function inWords(label) {
  const chance = `P(${model.response} = `;
  if (label.startsWith(chance)) return `Probability that ${model.response} is ${label.slice(chance.length, -1)}`;
  return label === model.response ? `Predicted ${label}` : label[0].toUpperCase() + label.slice(1);
}

function sentence(output, value, properties) {
  const text = !Number.isFinite(value) ? "not known" : output.is_probability ? percent(value) : rounded(value, 4);
  return element("p", properties, element("span", {}, `${inWords(output.label)}: `), element("data", { value: String(value) }, text));
}

function answer(evaluate) {
  const prediction = sentence(model.prediction, evaluate(model.prediction.value), { id: "prediction" });
  if (model.classes.length > 0) prediction.lastChild.textContent = String(model.classes[evaluate(model.prediction.value)]);
  const more = model.more.map((output) => sentence(output, evaluate(output.value), { className: "more" }));
  const points = model.points === null ? [] : [sentence({ label: "total points" }, evaluate(model.points), { id: "points" })];
  // Probabilities say more to a reader than a log hazard or a mean level does.
  if (model.classes.length > 0) return [prediction, ...more];
  if (more.length > 0) prediction.className = "aside";
  return [...points, ...more, prediction];
}

/** Bars that start from a common zero. */
function partRows(evaluate) {
  const values = model.parts.map((part) => evaluate(part.value));
  const low = Math.min(0, ...values);
  const span = Math.max(0, ...values) - low || 1;
  // Three digits of the widest, so that the column lines up.
  const decimals = values.every(Number.isInteger) ? 0 : Math.min(Math.max(2 - Math.floor(Math.log10(span)), 0), 20);
  return values.map((value, k) => {
    const bar = element("div", { className: value < 0 ? "bar negative" : "bar" });
    bar.style.marginLeft = `${(100 * (Math.min(value, 0) - low)) / span}%`;
    bar.style.width = `${(100 * Math.abs(value)) / span}%`;
    const size = Math.abs(value).toFixed(decimals);
    const text = Number(size) === 0 ? size : (value < 0 ? "−" : "+") + size;
    const name = element("th", { scope: "row" }, model.parts[k].label);
    const number = element("td", {}, element("data", { value: String(value) }, text));
    return element("tr", {}, name, number, element("td", { ariaHidden: "true" }, bar));
  });
}

function update() {
  const entries = inputs.map((read) => read());
  const needed = entries.filter((entry) => entry.value === undefined).map((entry) => entry.name);
  let lines = [element("p", {}, `To get a prediction, fill in ${needed.join(", ")}.`)];
  let rows = [];
  if (needed.length === 0) {
    const evaluate = evaluator(new Map(entries.map((entry) => [entry.name, entry.value])));
    lines = [element("p", {}, "The model has no prediction for these values.")];
    if (Number.isFinite(evaluate(model.prediction.value))) [lines, rows] = [answer(evaluate), partRows(evaluate)];
  }
  const notices = entries.filter((entry) => entry.notice).map((entry) => element("p", { className: "notice" }, entry.notice));
  const result = document.getElementById("result");
  const fresh = element("div", {}, ...lines, ...notices);
  // A screen reader repeats whatever is replaced.
  if (!fresh.isEqualNode(result.firstChild)) result.replaceChildren(fresh);
  document.getElementById("rows").replaceChildren(...rows);
  document.getElementById("parts").hidden = rows.length === 0;
}

document.getElementById("scale").textContent = `What each term adds (${model.scale})`;
form.addEventListener("input", update);
form.addEventListener("change", update);
form.addEventListener("submit", (event) => event.preventDefault());
update();
