// Builds elements. Strings become text nodes, so users' names can never become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// It takes no focus, or the next Enter would press it again.
export const button = (properties, ...children) =>
  element("button", { type: "button", onmousedown: (event) => event.preventDefault(), ...properties }, ...children);
