// Elements are only ever built from text nodes, so nothing that a user wrote becomes markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(child => child || child === 0));
  return node;
}

// el takes a class name or a map of attributes. Children that are false or missing are left out.
export function el(tag, attributes, ...children) {
  return fill(document.createElement(tag), typeof attributes === 'string' ? {class: attributes} : attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

export function withQuery(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== undefined && value !== '')).toString();
  return query ? `${path}?${query}` : path;
}

// href is the address of a view.
export const href = (view, parameters) => withQuery(`#${view}`, parameters);

export const count = (n, one, many = `${one}s`) => `${n.toLocaleString('en')} ${n === 1 ? one : many}`;

export const note = (...text) => el('p', 'note', text);

// more says that a list from the server was cut short.
export function more({items, found}) {
  return found > items.length && note(`${items.length} of ${found.toLocaleString('en')} shown. Type to narrow them down.`);
}
