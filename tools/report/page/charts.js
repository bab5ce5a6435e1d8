// Log-log charts. A series is known by its marker's shape as well as its colour.

const MARKERS = [
  'm-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0', 'm-3.5-3.5h7v7h-7z', 'm0-5l4.5 8h-9z', 'm0-5l5 5l-5 5l-5-5z',
  'm-4-4l8 8m0-8l-8 8', 'm0 5l4.5-8h-9z', 'm-5 0h10m-5-5v10', 'm-5 0l8 4.5v-9z',
];
// More markers than this can't be told apart, and slow the page.
const MOST_POINTS = 1500;

const colourOf = (index) => `var(--series${index % 7})`;

function marker(index, x, y, note) {
  const look = {stroke: colourOf(index), 'stroke-width': 1.5, fill: index === 0 ? colourOf(0) : 'transparent'};
  return element('path', {d: `M${x} ${y}${MARKERS[index % MARKERS.length]}`, ...look}, element('title', {}, note));
}

function logScale(values, from, to, room) {
  const low = Math.log10(least(values, (value) => value)) - 0.04;
  const high = Math.log10(least(values, (value) => -value)) + 0.04;
  const scale = (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
  const steps = high - low < 0.7 ? [1, 1.1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9] : high - low < 2.5 ? [1, 2, 5] : [1];
  scale.ticks = [];
  for (let power = Math.floor(low); power <= high; power++) {
    for (const tick of steps.map((step) => step * 10 ** power)) {
      const last = scale.ticks.at(-1);
      const inside = Math.log10(tick) >= low && Math.log10(tick) <= high;
      if (inside && (last === undefined || Math.abs(scale(tick) - scale(last)) >= room)) scale.ticks.push(tick);
    }
  }
  return Object.assign(scale, {low: 10 ** low, high: 10 ** high});
}

// series: [{name, index, points: [{x, y, note}], joined}]. Axes: {title, format, ticks, include}.
// `underlay(x, y)` returns further elements, drawn with the same scales.
function chart(width, series, xAxis, yAxis, underlay = () => []) {
  const height = 330;
  const [left, right, top, bottom] = [60, width - 16, 24, height - 42];
  const points = series.flatMap((one) => one.points);
  const x = logScale(points.map((point) => point.x), left, right, 56);
  const y = logScale([...points.map((point) => point.y), ...(yAxis.include ?? [])], bottom, top, 22);
  const every = Math.ceil(points.length / MOST_POINTS);
  const picture = element('svg', {class: 'chart', width, height, role: 'img', 'aria-label': `${yAxis.title} against ${xAxis.title}`},
    (xAxis.ticks ?? x.ticks).flatMap((tick) => [
      element('line', {class: 'grid', x1: x(tick), x2: x(tick), y1: top, y2: bottom}),
      element('text', {x: x(tick), y: bottom + 15, 'text-anchor': 'middle'}, xAxis.format(tick))]),
    y.ticks.flatMap((tick) => [
      element('line', {class: 'grid', x1: left, x2: right, y1: y(tick), y2: y(tick)}),
      element('text', {x: left - 6, y: y(tick) + 4, 'text-anchor': 'end'}, yAxis.format(tick))]),
    element('text', {x: (left + right) / 2, y: height - 8, 'text-anchor': 'middle'}, xAxis.title),
    element('text', {x: 8, y: 15}, yAxis.title),
    underlay(x, y),
    series.toReversed().map((one) => element('g', {},
      one.joined ? element('path', {d: `M${one.points.map((point) => `${x(point.x)} ${y(point.y)}`).join('L')}`, fill: 'none', stroke: colourOf(one.index)}) : [],
      one.points.filter((_, at) => at % every === 0).map((point) => marker(one.index, x(point.x), y(point.y), point.note)))));
  const legend = series.map((one) => element('span', {}, element('svg', {width: 16, height: 12}, marker(one.index, 7, 6, one.name)), one.name));
  return [picture, element('div', {class: 'legend'}, legend, every > 1 ? `One point in ${every} is drawn.` : '')];
}
