// Each function fills the section of its name from the view: the chosen run, its rows in the chosen
// family, the timed ones among them, and the reader's choices. Returning nothing hides the section.

const isOurs = (run, backend) => run.backends?.[backend]?.ours === true;
const nameColumn = (title, value) => ({title, value, kind: 'text wraps'});

function seriesByBackend(view, rows, point, joined = false) {
  return [...groupBy(rows, (row) => row.backend)]
    .map(([name, own]) => ({name, index: view.run.order.indexOf(name), joined, points: own.map(point).sort((a, b) => a.x - b.x)}))
    .sort((a, b) => a.index - b.index);
}

function familyCard(title, rows) {
  const races = [...groupBy(rows, (row) => row.contest).values()].filter((race) => race.length > 1);
  if (races.length === 0) return [];
  const wins = groupBy(races, (race) => least(race, (row) => row.time).backend);
  const [winner, won] = least([...wins], ([, own]) => -own.length);
  const margins = races.flatMap((race) => {
    const own = race.find((row) => row.backend === winner);
    const rival = own && least(race.filter((row) => row !== own), (row) => row.time);
    return own ? [{own, rival, onlyScalar: race.length === 2 && rival.backend === 'scalar', ratio: own.baseline === rival.backend ? own.speedup : rival.time / own.time}] : [];
  });
  const worst = least(margins, (margin) => margin.ratio);
  // A lead over the plain loop alone would swamp the leads over libraries.
  const overLibraries = margins.filter((margin) => !margin.onlyScalar);
  const headline = overLibraries.length > 0 ? overLibraries : margins;
  const apart = headline === margins ? [] : margins.filter((margin) => margin.onlyScalar);
  const mean = (own) => times(geometricMean(own.map((margin) => margin.ratio)));
  const handicapped = margins.find((margin) => margin.own.baseline_handicap);
  return element('div', {class: 'card'},
    element('h3', {}, title),
    element('strong', {}, `${winner} ${mean(headline)}`),
    element('p', {}, `over ${overLibraries.length > 0 ? 'the fastest other back end' : 'the plain loop'} (geometric mean); fastest in ${won.length} of ${races.length} cases.`,
      apart.length > 0 ? ` Apart: ${mean(apart)} on ${apart.length} with only the plain loop to beat.` : '',
      handicapped ? ` ${handicapped.own.baseline} is handicapped: ${handicapped.own.baseline_handicap}.` : ''),
    element('p', {}, `Worst: ${times(worst.ratio)} ${worst.rival.backend} on ${worst.own.case}`));
}

function speedupBar(row, place) {
  const verdict = row.speedup_low > 1.01 ? 'faster' : row.speedup_high < 1 / 1.01 ? 'slower' : 'same';
  const span = (kind, from, to) => element('div', {class: kind, style: `left:${place(Math.min(from, to))}%;width:${Math.abs(place(to) - place(from))}%`});
  return element('div', {class: 'bar'},
    element('span', {}, row.contest),
    element('div', {class: 'track', title: `${times(row.speedup_low)} to ${times(row.speedup_high)}`},
      span(`fill ${verdict}`, 1, row.speedup), span('whisker', row.speedup_low, row.speedup_high), element('div', {class: 'one', style: `left:${place(1)}%`})),
    element('span', {}, `${{faster: '▲', slower: '▼', same: '='}[verdict]} ${times(row.speedup)} ${row.baseline}`,
      row.baseline_handicap ? ' (handicapped)' : '', row.verified === false ? ' (unverified)' : ''));
}

// Cases that differ in one size, by their name with a star in its place.
function findSweeps(rows) {
  const members = rows.flatMap((row) => row.case.split('/').flatMap((part, at, parts) => {
    const match = at > 0 && /^([^:]*:)?(\d+(?:x\d+)*)$/.exec(part);
    const size = match ? match[2].split('x').reduce((product, factor) => product * factor, 1) : 0;
    return size > 0 ? [{...row, size, sweep: parts.with(at, `${match[1] ?? ''}*`).join('/') + row.conditions}] : [];
  }));
  return new Map([...groupBy(members, (row) => row.sweep)].filter(([, own]) => new Set(own.map((row) => row.size)).size >= 3));
}

const sections = {
  winners({timed}) {
    const title = (row) => row.family + (row.device && row.device !== 'cpu' ? ` on ${row.device}` : '');
    const cards = [...groupBy(timed.filter((row) => row.verified !== false), title)].flatMap(([name, rows]) => familyCard(name, rows));
    return cards.length > 0 ? cards : element('p', {}, `No case here has two back ends to compare; ${timed.length} rows were timed.`);
  },

  speedups({run, timed, choices}) {
    const compared = timed.filter((row) => [row.speedup, row.speedup_low, row.speedup_high].every(isPositive) && row.baseline !== row.backend);
    const present = new Set(compared.map((row) => row.backend));
    const backend = offer('backend', run.order.filter((name) => present.has(name)), choices.backend);
    const rows = compared.filter((row) => row.backend === backend).sort((a, b) => a.speedup - b.speedup);
    return rows.length > 0 && paged(rows, 30, (page) => {
      const place = logScale([0.8, 1.25, ...page.flatMap((row) => [row.speedup_low, row.speedup_high])], 0, 100, Infinity);
      return element('div', {class: 'bars'}, page.map((row) => speedupBar(row, place)));
    });
  },

  roofline(view, width) {
    const rated = groupBy(view.timed.filter((row) => isPositive(row.flops_per_second) && isPositive(row.bytes_per_second)), (row) => row.device ?? '');
    if (rated.size === 0) return null;
    const device = offer('device', [...rated.keys()], view.choices.device);
    const limits = view.run.devices?.[device];
    const peak = limits?.peak_flops_per_second?.f32;
    const levels = isPositive(peak) && Array.isArray(limits.memory_levels) ? limits.memory_levels.filter((level) => isPositive(level?.read)) : [];
    const roofs = (x, y) => levels.flatMap((level, index) => {
      const start = Math.max(x.low, y.low / level.read);
      const corners = [start, Math.min(x.high, Math.max(start, peak / level.read)), x.high].map((at) => `${x(at)} ${y(Math.min(peak, at * level.read))}`);
      const label = index === levels.length - 1 || start * level.read < peak * 0.8;
      return [element('path', {d: `M${corners.join('L')}`, fill: 'none', stroke: 'var(--faint)', 'stroke-dasharray': '5 3'}),
        label ? element('text', {x: x(start) + 3, y: y(Math.min(peak, start * level.read)) - 8}, level.name) : ''];
    });
    const point = (row) => ({x: row.flops_per_second / row.bytes_per_second, y: row.flops_per_second, note: `${row.name}: ${prefixed(row.flops_per_second, 'FLOP/s')}`});
    return chart(width, seriesByBackend(view, rated.get(device), point), {title: 'FLOPs a byte', format: digits},
      {title: 'FLOP/s', format: (value) => prefixed(value, ''), include: isPositive(peak) ? [peak] : []}, roofs);
  },

  accuracy(view, width) {
    const rows = view.timed.filter((row) => isPositive(row.speedup) && typeof row.relative_error === 'number' && row.verified !== false);
    const inexact = rows.filter((row) => row.relative_error > 0);
    if (inexact.length === 0) return null;
    const edge = least(inexact, (row) => row.relative_error).relative_error / 4;
    const point = (row) => ({x: Math.max(edge, row.relative_error), y: row.speedup, note: `${row.name}: error ${row.relative_error.toExponential(1)}, ${times(row.speedup)}`});
    return chart(width, seriesByBackend(view, rows, point), {title: 'Relative error', format: (value) => value.toExponential(0)},
      {title: 'Speed-up over the baseline', format: (value) => `${digits(value)}×`});
  },

  sweeps(view, width) {
    const sweeps = findSweeps(view.timed);
    if (sweeps.size === 0) return null;
    const rows = sweeps.get(offer('sweep', [...sweeps.keys()].slice(0, 1000), view.choices.sweep));
    const [title, rate] = [['FLOP/s', (row) => row.flops_per_second], ['Bytes a second', (row) => row.bytes_per_second], ['Runs a second', (row) => 1 / row.time]]
      .find(([, measure]) => rows.every((row) => isPositive(measure(row))));
    const format = (value) => prefixed(value, '');
    return chart(width, seriesByBackend(view, rows, (row) => ({x: row.size, y: rate(row), note: `${row.name}: ${duration(row.time)}`}), true),
      {title: 'Size', format}, {title, format});
  },

  history({run, runs, inFamily}, width) {
    const own = runs.filter((other) => other.machine === run.machine);
    const followed = (other) => other.rows.filter((row) => row.status === 'timed' && inFamily(row) && (isOurs(other, row.backend) || !isOurs(other, other.order[0])));
    const lines = new Map();
    const latest = new Map();
    own.forEach((other, at) => {
      for (const [family, rows] of groupBy(followed(other), (row) => row.family)) {
        if (!lines.has(family)) lines.set(family, []);
        const gains = rows.filter((row) => latest.has(row.identity)).map((row) => latest.get(row.identity) / row.time);
        const y = (lines.get(family).at(-1)?.y ?? 1) * (gains.length > 0 ? geometricMean(gains) : 1);
        lines.get(family).push({x: 2 ** (at / own.length), y, note: `${family} at ${other.commit} ${other.date}: ${times(y)}`});
        for (const row of rows) latest.set(row.identity, row.time);
      }
    });
    if (own.length < 2 || lines.size === 0) return null;
    const every = Math.ceil((own.length * 90) / width);
    const ticks = own.map((_, at) => 2 ** (at / own.length));
    const format = (tick) => own[ticks.indexOf(tick)].commit.slice(0, 7) || own[ticks.indexOf(tick)].date.slice(0, 10);
    return chart(width, [...lines].slice(0, 16).map(([name, points], index) => ({name, index, points, joined: true})),
      {title: 'Commit', ticks: ticks.filter((_, at) => at % every === 0), format}, {title: 'Speed against the first run', format: times, include: [0.9, 1.1]});
  },

  machines({runs, inFamily, choices, choose}) {
    const latest = [...groupBy(runs, (run) => run.machine).values()].map((own) => own.at(-1));
    if (latest.length < 2) return null;
    const best = latest.map((run) => new Map([...groupBy(run.rows.filter((row) => row.status === 'timed' && row.verified !== false && inFamily(row)), (row) => row.case)]
      .map(([name, rows]) => [name, least(rows, (row) => row.time)])));
    const columns = latest.map((run, at) => ({
      title: run.machine,
      value: (name) => best[at].get(name)?.time,
      format: (time, name) => `${best.every((other) => !(other.get(name)?.time < time)) ? '★ ' : ''}${duration(time)} ${best[at].get(name).backend}`,
    }));
    return sortableTable([...new Set(best.flatMap((cases) => [...cases.keys()]))], [nameColumn('Case', (name) => name), ...columns],
      choices.machines ?? '', (order) => choose('machines', order, 'machines'), 20);
  },

  problems({rows, choices, choose}) {
    const problems = rows.filter((row) => row.status === 'failed' || row.status === 'skipped');
    const columns = [nameColumn('Row', (row) => row.name), {title: 'Status', kind: 'text', value: (row) => row.status}, nameColumn('Reason', (row) => row.reason)];
    return problems.length === 0 ? element('p', {}, 'None.') : sortableTable(problems, columns, choices.problems ?? 'Status', (order) => choose('problems', order, 'problems'), 15);
  },

  rows({rows, choices, choose}) {
    const words = (choices.search ?? '').toLowerCase().split(/\s+/);
    const number = (field) => (row) => (isPositive(row[field]) ? row[field] : null);
    return sortableTable(rows.filter((row) => words.every((word) => row.searched.includes(word))), [
      nameColumn('Row', (row) => row.name + row.conditions),
      {title: 'Time', value: number('time'), format: duration},
      {title: 'FLOP/s', value: number('flops_per_second'), format: (value) => prefixed(value, '')},
      {title: 'Bytes/s', value: number('bytes_per_second'), format: (value) => prefixed(value, '')},
      {title: 'Limit', value: number('roofline'), format: (value) => `${Math.round(100 * value)}%`},
      {title: 'Error', value: number('relative_error'), format: (value) => value.toExponential(1)},
      {title: 'Speed-up', value: number('speedup'), format: times},
      {title: 'Note', kind: 'text', value: (row) => (row.status !== 'timed' ? row.status : row.verified === false ? 'unverified' : row.kernel)},
    ], choices.sort ?? '', (order) => choose('sort', order, 'rows'));
  },
};
