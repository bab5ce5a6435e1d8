// Long lists, shown a page at a time so that their length doesn't matter.

function paged(items, pageSize, draw) {
  const holder = element('div');
  const show = (first) => {
    const last = Math.min(items.length, first + pageSize);
    holder.replaceChildren(draw(items.slice(first, last)), element('div', {class: 'controls'},
      element('span', {class: 'faint count'}, `${Math.min(first + 1, last)}–${last} of ${items.length}`),
      items.length <= pageSize ? [] : [
        element('button', {disabled: first === 0, click: () => show(first - pageSize)}, 'Previous'),
        element('button', {disabled: last === items.length, click: () => show(last)}, 'Next')]));
  };
  show(0);
  return holder;
}

// columns: [{title, value(item), format(value, item), kind}]. `order` is a column's title, after a
// minus for descending. Items without a value go last either way.
function sortableTable(items, columns, order, onSort, pageSize = 50) {
  const descending = order.startsWith('-');
  const key = columns.find((column) => column.title === order.replace(/^-/, ''));
  const compare = key?.kind ? new Intl.Collator(undefined, {numeric: true}).compare : (a, b) => a - b;
  const absent = (value) => value === null || value === undefined || value === '';
  const sorted = !key ? items : items.map((item) => [key.value(item), item])
    .sort(([a], [b]) => absent(a) - absent(b) || (descending ? compare(b, a) : compare(a, b))).map(([, item]) => item);

  const heading = (column) => {
    const active = column === key;
    const click = () => onSort(active && !descending ? `-${column.title}` : column.title);
    return element('th', {class: column.kind ?? '', 'aria-sort': active && (descending ? 'descending' : 'ascending')},
      element('button', {click}, column.title, active ? (descending ? ' ▼' : ' ▲') : ''));
  };
  const cell = (column, item) => {
    const value = column.value(item);
    return element('td', {class: column.kind ?? ''}, absent(value) ? '' : (column.format ?? String)(value, item));
  };
  return paged(sorted, pageSize, (page) => element('div', {class: 'scroll'}, element('table', {},
    element('thead', {}, element('tr', {}, columns.map(heading))),
    element('tbody', {}, page.map((item) => element('tr', {}, columns.map((column) => cell(column, item))))))));
}
