// The page's state is its address. It asks the server once a second, and redraws only what has changed.
import {count, el, href, more, note, withQuery} from './dom.js';
import {drawHost} from './host.js';
import {drawDiagnostics, drawExplanation, drawProxies, drawSnapshot} from './views.js';

const pollMillis = 1000;
const shownCharacters = 200_000;
const byId = id => document.getElementById(id);
const form = byId('explain-form');

// Refusal is an answer from the server, which has words for the user.
class Refusal extends Error {}

async function get(url, signal) {
  const response = await fetch(url, {signal});
  if (!response.ok) throw new Refusal((await response.text()).trim());
  return response;
}

const data = async (name, parameters, signal) => (await get(withQuery(`page/data/${name}`, parameters), signal)).json();

// head reads only the start of an answer, since the snapshot of a large mesh would choke the page.
async function head(url, signal) {
  const reader = (await get(url, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let text = '';
  for (let part; text.length <= shownCharacters && !(part = await reader.read()).done;) text += part.value;
  await reader.cancel();
  return {url, text: text.slice(0, shownCharacters), cut: text.length > shownCharacters};
}

// A view that is not polled depends on the snapshot alone, and is loaded again when that changes.
const views = {
  hosts: {load: ({id, port}, signal) => id && data('host', {id, port}, signal), draw: drawHost},
  diagnostics: {polled: true, load: (_, signal) => data('diagnostics', {q: byId('filter').value}, signal), draw: drawDiagnostics},
  proxies: {polled: true, load: (_, signal) => data('proxies', {q: byId('filter').value}, signal), draw: drawProxies},
  explain: {load: (request, signal) => request.url && data('explain', request, signal), draw: drawExplanation},
  snapshot: {load: ({host, node}, signal) => head(withQuery('debug/snapshot', {host, node}), signal), draw: drawSnapshot},
};

function address() {
  const [, name, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  return {name: Object.hasOwn(views, name) ? name : 'hosts', parameters: Object.fromEntries(new URLSearchParams(query))};
}

const drawn = new WeakMap();

// redraw leaves a node alone while its facts stay the same, so selections and scrolling survive.
function redraw(node, facts, draw) {
  const key = JSON.stringify(facts);
  if (drawn.get(node) === key) return;
  drawn.set(node, key);
  node.replaceChildren(el('div', {}, draw()));
}

function drawOverview({hosts, findings, worst, refused}, current) {
  Object.assign(byId('finding-count'), {textContent: findings.toLocaleString('en'), className: `badge ${worst}`, hidden: findings === 0});
  byId('refused').hidden = !refused;
  redraw(byId('host-list'), [hosts, current], () => [
    hosts.items.map(host => el('a', {href: href('hosts', {id: host.id}), 'aria-current': host.id === current && 'page'},
      el('span', 'name', el('span', 'faint', host.id.split('/')[0], '/'), host.id.split('/')[1]),
      host.level && el('span', {class: `dot ${host.level}`, role: 'img', title: host.level, 'aria-label': host.level}),
      host.rules > 0 && el('span', 'faint', count(host.rules, 'rule')))),
    more(hosts) || note(count(hosts.found, 'host')),
  ]);
}

// loaded is the address and the snapshot that the view shows. A snapshot that was cut short is too dear to follow.
let loaded = {};

async function update(signal) {
  const overview = await data('overview', {q: byId('host-search').value}, signal);
  if (address().name === 'hosts' && !address().parameters.id && overview.hosts.found > 0) {
    history.replaceState(null, '', href('hosts', {id: overview.hosts.items[0].id}));
  }
  const {name, parameters} = address();
  const {hash} = location;
  drawOverview(overview, name === 'hosts' && parameters.id);
  const view = views[name];
  const moved = loaded.hash !== hash;
  if (!moved && !view.polled && (loaded.version === overview.version || loaded.cut)) return;
  let facts;
  try {
    facts = await view.load(parameters, signal);
    redraw(byId('view'), [hash, facts], () => view.draw(facts, parameters));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    redraw(byId('view'), error.message, () => el('p', {class: 'note refusal', role: 'alert'}, error.message));
  }
  if (moved) byId('view').querySelector('.picked')?.scrollIntoView({block: 'center'});
  loaded = {hash, version: overview.version, cut: facts?.cut};
}

let round = new AbortController();
let timer;

// refresh gives up the round under way, so an old answer never lands on a new view.
async function refresh() {
  round.abort();
  clearTimeout(timer);
  const {signal} = round = new AbortController();
  let state = {textContent: 'Live', className: 'on'};
  try {
    await update(signal);
  } catch (error) {
    state = {textContent: error instanceof Refusal ? error.message : 'No answer from the server', className: 'off'};
    if (!(error instanceof Refusal) && !signal.aborted) console.warn(error);
  }
  if (signal.aborted) return;
  if (byId('live').textContent !== state.textContent) Object.assign(byId('live'), state);
  if (!document.hidden) timer = setTimeout(refresh, pollMillis);
}

function navigate() {
  const {name, parameters} = address();
  for (const tab of document.querySelectorAll('header nav a')) tab.ariaCurrent = tab.hash === `#${name}` ? 'page' : null;
  Object.assign(byId('filter'), {value: '', hidden: !views[name].polled});
  form.hidden = name !== 'explain';
  for (const field of form.querySelectorAll('[name]')) field.value = parameters[field.name] ?? '';
  document.querySelector('main').scrollTop = 0;
  refresh();
}

form.addEventListener('submit', event => {
  event.preventDefault();
  location.hash = href('explain', Object.fromEntries(new FormData(form)));
});
byId('host-search').addEventListener('input', refresh);
byId('filter').addEventListener('input', refresh);
document.addEventListener('visibilitychange', refresh);
addEventListener('hashchange', navigate);
navigate();
