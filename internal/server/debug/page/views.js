import {count, el, href, more, note} from './dom.js';

export function drawFinding({level, code, object, host, field, cause, fix, file, line, refused}) {
  const subject = object && `${object.kind} ${object.namespace ? `${object.namespace}/` : ''}${object.name}`;
  return el('article', `card finding ${level}`,
    el('div', 'line',
      el('span', `badge ${level}`, code),
      host ? el('a', {href: href('hosts', {id: host})}, subject) : subject && el('span', {}, subject),
      field && el('code', {}, field),
      refused && el('span', 'badge', 'not served'),
      file && place(file, line)),
    el('p', {}, cause),
    el('p', 'faint', fix));
}

export function place(file, line) {
  return el('span', {class: 'place', title: file}, file.split('/').at(-1), line > 0 && `:${line}`);
}

export function drawDiagnostics(findings) {
  return [findings.items.map(drawFinding), more(findings) || note(count(findings.found, 'finding'))];
}

function proxyState({inSync, starting, lagging = [], rejected = {}, types}) {
  const rejections = [...Object.entries(rejected), ...(types ?? []).filter(t => t.rejection).map(t => [t.type, t.rejection])];
  if (rejections.length > 0) {
    return [el('span', 'badge error', 'rejected'), rejections.slice(0, 5).map(([what, why]) => el('p', 'faint', `${what}: ${why}`))];
  }
  if (inSync) return el('span', 'badge good', 'in sync');
  return el('span', 'badge warning', starting ? 'starting' : lagging.length > 0 ? `behind on ${count(lagging.length, 'host')}` : 'behind');
}

export function drawProxies(proxies) {
  const row = (tag, cells) => el('tr', {}, cells.map(cell => el(tag, {}, cell)));
  return [
    proxies.found > 0 && el('table', 'card',
      el('thead', {}, row('th', ['Node', 'Workload', 'State', 'Hosts', 'Client', 'Connected'])),
      el('tbody', {}, proxies.items.map(proxy => row('td', [
        el('a', {href: href('snapshot', {node: proxy.id})}, proxy.id),
        proxy.caller.namespace ? `${proxy.caller.namespace}/${(proxy.caller.services ?? []).join(',')}:${proxy.caller.revision}` : proxy.role,
        proxyState(proxy),
        `${proxy.hosts.toLocaleString('en')}${proxy.whole ? ' (all)' : ''}`,
        [`${proxy.agent}, ${proxy.protocol}`, el('p', 'faint', proxy.address)],
        new Date(proxy.connected).toLocaleString(),
      ])))),
    more(proxies) || note(count(proxies.found, 'proxy', 'proxies'), ' connected to this replica'),
  ];
}

export function drawExplanation(explanation) {
  if (!explanation) return note('Describe a request to see which rule takes it, and why. Nothing is sent.');
  const {text, target, rule} = explanation;
  return [
    el('pre', 'card', text),
    target && el('a', {class: 'button', href: href('hosts', {id: target.host, port: target.port, rule})}, 'Show the rule'),
  ];
}

export function drawSnapshot({url, text, cut}, {host, node}) {
  return [
    el('div', 'title',
      el('h1', {}, node ? `Resources of the proxy ${node}` : host ? `Resources of ${host}` : 'The shared snapshot'),
      el('a', {class: 'button', href: url, download: 'snapshot.json'}, 'Download')),
    cut && note('This is only the start, and it does not follow changes. Download it all, or open the resources of one host.'),
    el('pre', 'card', text),
  ];
}
