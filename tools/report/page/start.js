// Reads the data, and keeps the reader's choices in the address so that a view can be linked to.

function readRun(run, fields) {
  const names = ['name', 'status', 'time', 'reason', ...fields];
  const rows = run.rows.map((values) => Object.fromEntries(names.map((name, at) => [name, values[at]])));
  const varies = (field) => new Set(rows.map((row) => row[field]).filter((value) => value !== null)).size > 1;
  const [threadsVary, coldVaries] = [varies('num_threads'), varies('cold')];
  for (const row of rows) {
    row.case = String(row.case ?? row.name);
    row.family = String(row.family ?? row.case.split('/')[0]);
    row.backend = String(row.backend ?? '');
    if (row.backend && row.name.startsWith(`${row.case}/`)) row.backend = row.name.slice(row.case.length + 1);
    const conditions = [threadsVary && row.num_threads && `${row.num_threads} thread${row.num_threads === 1 ? '' : 's'}`, coldVaries && row.cold && 'cold'].filter(Boolean);
    row.conditions = conditions.length > 0 ? ` (${conditions.join(', ')})` : '';
    row.identity = [row.name, row.device, row.num_threads, row.cold, row.isa_cap].join();
    row.contest = row.case + row.conditions;
    if (row.isa_cap) row.backend += ` ${row.isa_cap}`;
    row.searched = `${row.name} ${row.conditions} ${row.status} ${row.kernel ?? ''}`.toLowerCase();
  }
  const order = [...new Set(rows.map((row) => row.backend))].sort((a, b) => isOurs(run, b) - isOurs(run, a));
  return {...run, rows, order};
}

const data = JSON.parse(byId('data').textContent);
const runs = data.runs.map((run) => readRun(run, data.fields));
const choices = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function draw(only) {
  document.documentElement.dataset.theme = byId('theme').value = choices.theme ?? '';
  const newestFirst = runs.map((_, at) => String(runs.length - 1 - at));
  const run = runs[offer('run', newestFirst, choices.run, (at) => `${runs[at].machine} ${runs[at].date} ${runs[at].commit}`)];
  byId('run-label').hidden = runs.length < 2;
  const family = offer('family', ['', ...groupBy(run.rows, (row) => row.family).keys()].slice(0, 1000), choices.family, (name) => name || 'all');
  const inFamily = (row) => family === '' || row.family === family;
  const rows = run.rows.filter(inFamily);
  const view = {runs, run, rows, timed: rows.filter((row) => row.status === 'timed'), inFamily, choices, choose};

  const names = only ? [only] : Object.keys(sections);
  const width = (name) => byId(name).clientWidth - 2;
  const fill = (name) => {
    byId(name).hidden = false;
    const contents = sections[name](view, width(name));
    byId(name).hidden = !contents;
    byId(name).querySelector('.body').replaceChildren(...[contents || []].flat());
  };
  names.forEach(fill);
  // Hiding a section can widen its neighbours.
  names.filter((name) => Number(byId(name).querySelector('svg.chart')?.getAttribute('width') ?? width(name)) !== width(name)).forEach(fill);
}

function choose(name, value, section) {
  choices[name] = value;
  history.replaceState(null, '', `#${new URLSearchParams(choices)}`);
  draw(section);
}

const affected = {run: null, family: null, theme: null, backend: 'speedups', device: 'roofline', sweep: 'sweeps', search: 'rows'};
for (const [id, section] of Object.entries(affected)) byId(id).addEventListener('input', (event) => choose(id, event.target.value, section));
byId('search').value = choices.search ?? '';

let drawnWidth = innerWidth;
addEventListener('resize', () => {
  if (innerWidth !== drawnWidth) draw();
  drawnWidth = innerWidth;
});
draw();
