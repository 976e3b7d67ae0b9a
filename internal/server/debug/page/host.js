// A host is drawn as its rules in order, each fanning out to where its requests end.
import {el, href, note, svg} from './dom.js';
import {drawFinding, place} from './views.js';

const shownDots = 10;

const percent = n => `${Number(n.toFixed(n < 0.1 ? 4 : 2))}%`;

const phrase = kind => ({label, value}) => el('span', kind, label, value && [' ', el('code', {}, value)]);

function drawRule({index, name, route, file, line, matches, actions = [], unreached}) {
  return el('div', 'card rule',
    el('div', 'line',
      el('strong', {}, index < 0 ? 'No rule matches' : name || route || `Rule ${index}`),
      name && route && el('span', 'faint', route),
      unreached && el('span', 'badge warning', 'unreachable'),
      file && place(file, line)),
    matches?.map((conditions, i) => el('div', 'line', i > 0 && el('span', 'faint', 'or'), conditions.map(phrase('condition')))),
    !matches && index >= 0 && el('div', 'line', el('span', 'faint', 'every request that gets here')),
    actions.length > 0 && el('div', 'line', actions.map(phrase('action'))));
}

const isDown = ({health}) => health && health.ready + health.draining === 0;

// drawFan stretches to its row. The targets have equal heights, so their middles are known without measuring.
function drawFan(targets) {
  const middle = targets.length / 2;
  return el('div', 'fan', svg('svg', {viewBox: `0 0 1 ${targets.length}`, preserveAspectRatio: 'none', 'aria-hidden': 'true'},
    targets.map((target, i) => svg('path', {
      class: `${target.kind} ${isDown(target) ? 'down' : ''}`,
      d: `M0 ${middle} C.5 ${middle} .5 ${i + 0.5} 1 ${i + 0.5}`,
      'stroke-width': target.kind === 'mirror' ? 2 : 1.5 + target.percent / 5,
    }))));
}

function drawHealth({ready, draining, notReady}, kind) {
  const states = [[ready, 'ready', 'good'], [draining, 'draining', 'warning'], [notReady, 'not ready', 'error']].filter(([n]) => n > 0);
  const scale = Math.min(1, shownDots / (ready + draining + notReady));
  const words = states.map(([n, word]) => `${n} ${word}`).join(', ') || 'no endpoints';
  return el('div', 'health',
    el('span', 'dots', states.map(([n, , level]) => Array.from({length: Math.ceil(n * scale)}, () => el('span', `dot ${level}`)))),
    el('span', {}, words, ready + draining === 0 && kind === 'backend' && ': 503'));
}

function drawTarget(target) {
  const {kind, title, detail, service, health} = target;
  return el('div', `card target ${kind} ${isDown(target) ? 'down' : ''}`,
    el('strong', 'share', percent(target.percent)),
    el('div', 'what',
      service ? el('a', {href: href('hosts', {id: service})}, title) : el('strong', {}, title),
      el('div', {class: 'faint', title: detail}, kind === 'mirror' && 'copies to ', detail)),
    health && drawHealth(health, kind));
}

export function drawHost(host, {rule}) {
  if (!host) return note('No host to show.');
  const {id, names, ports = [], port, captured, routes = [], findings = []} = host;
  return [
    el('div', 'title',
      el('div', {}, el('h1', {}, id), el('div', 'line faint', names.map(name => el('code', {}, name)))),
      el('nav', {class: 'ports', 'aria-label': 'Ports'},
        ports.map(n => el('a', {href: href('hosts', {id, port: n}), 'aria-current': n === port && 'page'}, `port ${n}`))),
      port && el('a', {class: 'button', href: href('explain', {url: `http://${names[0]}${port === 80 ? '' : `:${port}`}/`})}, 'Explain a request'),
      el('a', {class: 'button', href: href('snapshot', {host: id})}, 'Resources')),
    findings.slice(0, 50).map(finding => drawFinding({...finding, object: undefined})),
    findings.length > 50 && note('More findings are under ', el('a', {href: href('diagnostics')}, 'Diagnostics'), '.'),
    !port && note('This host has no HTTP port, so its traffic passes through untouched.'),
    port && !captured && note('This port declares no protocol. Only the explicit proxy listener routes it.'),
    el('ol', 'routes', routes.map(route =>
      el('li', `${route.unreached ? 'unreached' : ''} ${String(route.index) === rule ? 'picked' : ''}`,
        el('span', 'step', route.index < 0 ? '∗' : route.index),
        drawRule(route),
        drawFan(route.targets),
        el('div', 'targets', route.targets.map(drawTarget))))),
  ];
}
