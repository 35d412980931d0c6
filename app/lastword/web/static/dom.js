/** An element. Strings among the children become text, never markup; empty ones are left out. */
export function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function linkToX(href, text) {
  return el("a", { href, target: "_blank", rel: "noreferrer" }, text);
}
