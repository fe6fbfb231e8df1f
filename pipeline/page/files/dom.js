// Small helpers. Text only ever becomes a text node or an attribute, so a name is never markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

// An attribute that is a function listens for that event.
export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Replaces the children if they differ. The focus moves to the new one with the same data-key.
export function redraw(parent, children) {
  const old = parent.children;
  if (children.length === old.length && children.every((child, i) => child.isEqualNode(old[i])))
    return;
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children);
  if (key) focusOn(parent, key);
}

export function focusOn(parent, key) {
  parent.querySelector(`[data-key="${key}"]`)?.focus({ preventScroll: true });
}

// So that a screen reader does not repeat what has not changed.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Relative to the page, less any password in its address, which fetch refuses.
export const urlOf = (path) => new URL(path, location.origin + location.pathname).href;

export const post = (path, value = {}) =>
  fetch(urlOf(path), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(value),
  });
