// The report's sections, from the data that html.c writes.

const [report, rows] = JSON.parse(document.getElementById('data').textContent);
const words = [];
for (const [word, index] of Object.entries(report.words)) words[index] = word;
const results = rows.map(row => {
  const result = row[report.fields.length];
  report.fields.forEach((field, i) => { result[field] = i < report.firstWord ? row[i] : words[row[i]]; });
  return result;
});

const distinct = (items, field) => [...new Set(items.map(item => item[field]))];
const natural = new Intl.Collator('en', {numeric: true}).compare;
const labels = distinct(results, 'backend');
const colourOf = result => PALETTE[labels.indexOf(result.backend) % PALETTE.length];
const isFailure = result => ['fail', 'crash', 'timeout', 'error'].includes(result.status);
const field = (name, text, heading = name) => [heading, item => item[name], text];
const section = (title, ...content) => content.flat().some(Boolean) && element('section', {}, element('h2', {}, title), ...content);
const blocks = (item, names) => names.map(name => item[name] && element('pre', {}, item[name]));

function describeRun(run) {
  const host = run.host ?? {};
  const facts = [
    ['Command', run.command && element('code', {}, run.command)],
    ['Run', [run.time, `assay ${run.version}`, run.seed !== undefined && `seed ${run.seed}`, run.strict && 'strict'].filter(Boolean).join(', ')],
    ['Host', [host.name, host.processor, host.cores && `${host.cores} cores`, host.os].filter(Boolean).join(', ')],
    ['Cases', run.selected && (run.selected < run.total ? `${run.selected} of ${run.total}, as the command filters them` : `all ${run.selected}`)],
    ['Compared', run.threshold && `with ${run.baseline ?? 'earlier runs'}, at a threshold of ${run.threshold}%`],
    ['Note', run.note],
    ['Waivers', run.waivers && (run.waivers.length ? run.waivers.map(waiver => element('div', {}, `${waiver.reason} (${waiver.file}:${waiver.line})`)) : 'none')],
  ];
  const settings = backend => Object.entries(backend.properties ?? {}).map(pair => pair.join('=')).join(', ');
  return element('div', {},
    element('table', {}, facts.map(([name, value]) => value && element('tr', {}, element('th', {}, name), element('td', {}, value)))),
    table([...run.backends ?? [], ...run.unavailable ?? []],
      [field('label', undefined, 'backend'), field('library'), field('version'), field('kernel'), field('device'), field('driver'), ['settings', settings], field('reason', undefined, 'unavailable')],
      {tone: backend => (backend.reason ? 'dim' : '')}));
}

function describeGroup(group, open) {
  const [title, reproduction] = report.titles[report.groups.indexOf(group)];
  const instance = (heading, item) => item && [element('p', {}, heading, element('code', {}, item.case)), ...blocks(item, ['message', 'map'])];
  return element('details', open ? {open: ''} : {},
    element('summary', {}, element('b', {}, `${group.backend}, ${group.op}: `), title, group.common && `; all have ${group.common}`),
    instance('Such as ', group), instance('Minimal: ', group.minimal), blocks(group.minimal ?? group, ['repro']), element('p', {}, reproduction));
}

function toneOf(members) {
  if (members.some(result => result.complaint || isFailure(result))) return 'bad';
  if (members.every(result => result.status === 'unsupported')) return 'dim';
  return members.some(result => result.status === 'known') ? 'warn' : 'good';
}

function cellText(members) {
  const count = status => members.filter(result => result.status === status).length;
  const checked = members.length - count('unsupported');
  const [speed, unit] = members[0].bound === 'memory' ? ['gbps', 'GB/s'] : ['gflops', 'GFLOPS'];
  const best = members.reduce((most, result) => Math.max(most, result[speed] ?? 0), 0);
  const complaints = groupBy(members, result => (isFailure(result) ? 'failed' : result.status === 'pass' && result.complaint));
  return [checked > 0 && `${count('pass') + count('fixed')}/${checked}`, ...[...complaints].map(([word, some]) => word && `${some.length} ${word}`),
    ...['known', 'unsupported'].map(status => count(status) > 0 && `${count(status)} ${status}`), best > 0 && `${figure(best)} ${unit}`].filter(Boolean).join(' · ');
}

function resultsTable(shown) {
  const interval = (ratio, {versus}) => versus && `${ratio?.toFixed(3)} (${versus.low?.toFixed(3)} to ${versus.high?.toFixed(3)})`;
  return table(shown, [
    field('case', text => element('code', {}, text)), field('backend'), field('status'), field('reason'), field('change'), field('arithmetic'),
    field('error', figure), field('seconds', duration, 'time'), field('gflops', figure, 'GFLOPS'), field('gbps', figure, 'GB/s'),
    field('roofline', share => share && `${Math.round(100 * share)}%`), field('memory', bytes => bytes && `${figure(bytes / 1e6)}\u00a0MB`),
    ['time ratio', result => result.versus?.ratio, interval], ['verdict', result => result.versus?.verdict],
  ], {
    tone: result => (result.complaint ? 'bad' : ''),
    open: result => [
      element('p', {}, [result.name, result.cache && `${result.cache} cache, from ${duration(result.low)} to ${duration(result.high)}`].filter(Boolean).join('; ')),
      ...blocks(result, ['detail', 'message', 'waiver', 'map', 'repro']),
    ],
  });
}

// A cell opens into its failure groups and its results, beneath its row.
function matrix(shown) {
  const columns = distinct(shown, 'backend');
  const open = (row, members) => {
    const wasOpen = row.nextSibling?.members === members;
    if (row.nextSibling?.members) row.nextSibling.remove();
    if (wasOpen) return;
    const groups = report.groups.filter(group => group.backend === members[0].backend && group.op === members[0].op);
    const failuresFirst = [...members.filter(isFailure), ...members.filter(result => !isFailure(result))];
    row.after(Object.assign(element('tr', {}, element('td', {colspan: columns.length + 1},
      groups.slice(0, 40).map(group => describeGroup(group, true)), resultsTable(failuresFirst))), {members}));
  };
  const line = ([op, ofOp]) => {
    const cells = groupBy(ofOp, result => result.backend);
    const row = element('tr', {}, element('th', {}, op), columns.map(label => cells.get(label)).map(members => (members
      ? element('td', {class: toneOf(members)}, element('button', {click: () => open(row, members)}, cellText(members)))
      : element('td', {}))));
    return row;
  };
  const ops = [...groupBy(shown, result => result.op)].sort(([a], [b]) => natural(a, b));
  return element('div', {class: 'scroll'},
    element('table', {id: 'matrix'}, element('tr', {}, ['op', ...columns].map(label => element('th', {}, label))), ops.map(line)));
}

const filters = {};
const body = element('main', {});

function draw() {
  const chosen = Object.entries(filters).filter(([name, value]) => name !== 'text' && value);
  const terms = (filters.text ?? '').toLowerCase().split(' ').filter(Boolean);
  const matches = item => chosen.every(([name, value]) => item[name] === value) &&
    terms.every(term => `${item.case} ${item.name} ${item.reason}`.toLowerCase().includes(term));
  const shown = results.filter(matches);
  const kinds = new Set(shown.filter(result => result.status !== 'pass').flatMap(result => [result.backend, `${result.backend} ${result.op}`]));
  const groups = report.groups.filter(group => kinds.has(`${group.backend} ${group.op}`));
  const gaps = Object.values(report.gaps).filter(gap => kinds.has(gap.backend));
  const changed = shown.filter(result => result.change || ['slower', 'faster'].includes(result.versus?.verdict));
  const trends = shown.filter(result => result.trend).sort((a, b) => b.trend.steps.length - a.trend.steps.length);
  const plots = speedPlots(shown, colourOf);
  body.replaceChildren(...[
    shown.length === 0 && element('p', {}, 'No result matches.'),
    section('Trends', trends.length > 0 && paged(trends, 12, page =>
      element('div', {class: 'charts'}, page.map(result => trendPlot(result, report.runs[0].runs ?? [], colourOf(result)))))),
    section('Ops by backend', shown.length > trends.length && matrix(shown)),
    section('Failures', groups.length > 0 && paged(groups, 20, page => element('div', {}, page.map(group => describeGroup(group, false))))),
    section('Changes', changed.length > 0 && resultsTable(changed)),
    section('Speed', plots.length > 0 && element('div', {class: 'charts'}, plots)),
    section('Unsupported and excused', gaps.length > 0 &&
      table(gaps, [field('backend'), field('status'), field('count', undefined, 'cases'), ['why', gap => gap.waiver ?? gap.message], field('case', undefined, 'such as')])),
    section('Stale waivers', report.stale.length > 0 && table(report.stale, [field('file'), field('line'), field('reason')])),
    section('Results', shown.length > 0 && element('div', {id: 'results'}, resultsTable(shown))),
  ].filter(Boolean));
}

const onInput = name => event => { filters[name] = event.target.value; draw(); };
const chooser = name => element('select', {id: name, 'aria-label': name, input: onInput(name)},
  element('option', {value: ''}, `every ${name}`), distinct(results, name).sort(natural).slice(0, 500).map(value => element('option', {value}, value)));

document.body.append(
  element('h1', {}, 'assay report'),
  element('div', {class: `banner ${['good', 'bad', 'warn'][report.status]}`},
    element('b', {}, ['Passed. ', 'Failed. ', 'Not done. '][report.status]), `${report.totals}. ${report.decisions ?? ''}\n${report.causes}`.trim()),
  section('What ran', paged(report.runs, 3, page => element('div', {}, page.map(describeRun)))),
  element('div', {class: 'controls filters'}, ['backend', 'op', 'dtype', 'status'].map(chooser),
    element('input', {id: 'text', type: 'search', placeholder: 'case, name or reason', 'aria-label': 'search', input: onInput('text')})),
  body);
draw();
