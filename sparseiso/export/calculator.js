"use strict";
const [model, words] = JSON.parse(document.getElementById("model").textContent);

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

// The inputs. Each has `read`, which gives a `value` once there is one, and perhaps a `notice` and an `echo`.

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

/** What the text could mean. Around the world, 1,500 and 1.500 are each read in two ways. */
function readings(text) {
  const spelt = text.replace("−", "-");
  const isGrouped = /^[-+]?[1-9]\d{0,2}([,. ])\d{3}(\1\d{3})*$/.test(spelt);
  const isDecimal = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(spelt);
  const found = [isDecimal && Number(spelt.replace(",", ".")), isGrouped && Number(spelt.replace(/[,. ]/g, ""))];
  return found.filter(Number.isFinite);
}

function numberInput(field, caption, id) {
  const [low, high] = field.range ?? [-Infinity, Infinity];
  const ends = [rounded(low, 4), rounded(high, 4)];
  const range = `${ends.join(" to ")} ${caption.unit}`.trim();
  // An end of the range, typed as it is shown, is inside it.
  const isInside = (value) => (low <= value && value <= high) || ends.includes(rounded(value, 15));
  // A phone's decimal keypad may have no minus sign.
  const box = element("input", { id, type: "text", inputMode: low >= 0 ? "decimal" : "text" });
  const missing = element("input", { id: `${id}-missing`, type: "checkbox", ariaLabel: `${caption.label} is missing` });
  box.setAttribute("aria-describedby", `${id}-hint`);
  function understood(text) {
    const all = readings(text);
    const likely = all.length > 1 ? all.filter(isInside) : all;
    if (likely.length === 0 && all.length > 1 && text.includes(".")) likely.push(all[0]);
    if (all.length === 0) return { notice: `${caption.label}: “${text}” is not a number. Write it like 1500 or 2.5.` };
    if (likely.length !== 1) return { notice: `${caption.label}: “${text}” could mean two things. Write ${all[1]} or ${all[0].toFixed(4)}.` };
    const [value] = likely;
    const echo = String(value) === text ? "" : `Read as ${value} ${caption.unit}`.trim();
    if (isInside(value)) return { value, echo };
    return { value, echo, notice: `${caption.label} is outside the training range, ${range}. The model is untested there.` };
  }
  function read() {
    const text = box.value.trim();
    const entry = missing.checked ? { value: null, echo: caption.if_missing } : text === "" ? {} : understood(text);
    box.disabled = missing.checked;
    box.ariaInvalid = String(entry.value === undefined && text !== "");
    return entry;
  }
  const controls = field.may_be_missing ? [box, element("label", {}, missing, "missing")] : [box];
  return { controls, read, hint: field.range ? range : caption.unit };
}

const LONG_LEVEL = 20; // letters, past which a closed list may cut a name short

function levelInput(field, caption, id) {
  const named = field.levels?.map((value) => [String(value), value]) ?? [["no (0)", 0], ["yes (1)", 1]];
  const choices = [["Choose…", {}], ...named.map(([text, value]) => [text, { value, echo: text.length > LONG_LEVEL ? text : "" }])];
  const notice = `The model has not seen this level of ${caption.label}.`;
  if (field.may_be_new) choices.push(["(another level)", { value: NEW_LEVEL, notice }]);
  if (field.may_be_missing) choices.push(["(missing)", { value: null, echo: caption.if_missing }]);
  const select = element("select", { id }, ...choices.map(([text]) => element("option", {}, text)));
  return { controls: [select], read: () => choices[select.selectedIndex][1], hint: caption.unit };
}

const form = document.getElementById("inputs");
const inputs = model.fields.map((field, k) => {
  const [id, caption] = [`field-${k}`, words.captions[k]];
  const { controls, read, hint } = (field.levels === null && !caption.is_flag ? numberInput : levelInput)(field, caption, id);
  const heading = [element("label", { htmlFor: id }, caption.label), element("small", { id: `${id}-hint` }, hint)];
  const echo = element("small", { className: "echo" });
  form.append(element("div", { className: "field" }, ...heading, element("div", { className: "entry" }, ...controls), echo));
  return () => {
    const entry = read();
    echo.textContent = entry.echo ?? "";
    return { name: field.name, label: caption.label, ...entry };
  };
});
const clear = element("button", { type: "button" }, "Clear");
form.append(clear);

// The result.

function percent(chance) {
  if (chance > 0 && chance < 0.001) return "under 0.1%";
  if (chance < 1 && chance > 0.999) return "over 99.9%";
  return `${(100 * chance).toFixed(1)}%`;
}

function sentence(label, output, value, properties) {
  const text = !Number.isFinite(value) ? "not known" : output.is_probability ? percent(value) : rounded(value, 4);
  return element("p", properties, element("span", {}, `${label}: `), element("data", { value: String(value) }, text));
}

function answer(evaluate) {
  const prediction = sentence(words.prediction, model.prediction, evaluate(model.prediction.value), { id: "prediction" });
  if (model.classes.length > 0) prediction.lastChild.textContent = String(model.classes[evaluate(model.prediction.value)]);
  const more = model.more.map((output, k) => sentence(words.more[k], output, evaluate(output.value), { className: "more" }));
  const total = `Total points, of at most ${words.most}`;
  const points = model.points === null ? [] : [sentence(total, {}, evaluate(model.points), { id: "points" })];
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
    const name = element("th", { scope: "row" }, words.parts[k]);
    const unmet = value === 0 && words.worth[k] ? [element("small", {}, ` (${rounded(words.worth[k], 9)} if it holds)`)] : [];
    const number = element("td", {}, element("data", { value: String(value) }, text), ...unmet);
    return element("tr", {}, name, number, element("td", { ariaHidden: "true" }, bar));
  });
}

function update() {
  const entries = inputs.map((read) => read());
  const needed = entries.filter((entry) => entry.value === undefined).map((entry) => entry.label);
  let lines = [element("p", {}, `To get a prediction, fill in ${needed.slice(0, 4).join(", ")}${needed.length > 4 ? ` and ${needed.length - 4} more` : ""}.`)];
  let rows = [];
  if (needed.length === 0) {
    const evaluate = evaluator(new Map(entries.map((entry) => [entry.name, entry.value])));
    lines = [element("p", {}, "The model has no prediction for these values.")];
    if (Number.isFinite(evaluate(model.prediction.value))) [lines, rows] = [answer(evaluate), partRows(evaluate)];
  }
  const messages = [...entries.map((entry) => entry.notice).filter(Boolean), ...words.notices];
  const notices = messages.map((text) => element("p", { className: "notice" }, text));
  const result = document.getElementById("result");
  const fresh = element("div", {}, ...lines, ...notices);
  // A screen reader repeats whatever is replaced.
  if (!fresh.isEqualNode(result.firstChild)) result.replaceChildren(fresh);
  document.getElementById("rows").replaceChildren(...rows);
  document.getElementById("parts").hidden = rows.length === 0;
}

document.getElementById("scale").textContent = `What each term adds (${model.scale}${words.start ? `, from a start of ${words.start}` : ""})`;
clear.addEventListener("click", () => {
  form.reset();
  update();
  form.elements[0].focus();
});
form.addEventListener("input", update);
form.addEventListener("change", update);
form.addEventListener("submit", (event) => event.preventDefault());
update();
