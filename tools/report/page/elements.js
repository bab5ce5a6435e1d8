// Elements and number formats. Whatever comes from a result file enters the page as a text node.

const SVG_TAGS = new Set(['svg', 'path', 'line', 'text', 'title', 'g']);

function element(tag, attributes = {}, ...children) {
  const made = SVG_TAGS.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') made.addEventListener(name, value);
    else if (value !== false) made.setAttribute(name, value);
  }
  for (const child of children.flat()) made.append(child ?? '');
  return made;
}

const byId = (id) => document.getElementById(id);
const isPositive = (value) => typeof value === 'number' && value > 0;
const digits = (value) => String(Number(value.toPrecision(3)));
const times = (value) => (isPositive(value) ? `${value >= 100 ? Math.round(value) : value.toFixed(2)}×` : '');
const geometricMean = (values) => Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
const least = (items, key) => items.reduce((best, item) => (key(item) < key(best) ? item : best));

function prefixed(value, unit) {
  if (!isPositive(value)) return '';
  const power = Math.max(-3, Math.min(5, Math.floor(Math.log10(Number(value.toPrecision(3))) / 3)));
  return `${digits(value / 1000 ** power)} ${['n', 'µ', 'm', '', 'k', 'M', 'G', 'T', 'P'][power + 3]}${unit}`.trim();
}

const duration = (seconds) => (seconds >= 1 ? `${digits(seconds)} s` : prefixed(seconds, 's'));

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  }
  return groups;
}

// Fills a drop-down with values, keeps `wanted` if it is among them, and returns the choice.
function offer(id, values, wanted, label = (value) => value) {
  const select = byId(id);
  select.replaceChildren(...values.map((value) => element('option', {value}, label(value))));
  select.value = values.includes(wanted) ? wanted : values[0];
  return select.value;
}
