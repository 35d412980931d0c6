import { inAccount } from "./account.js";

/** An element. Strings among the children become text, never markup; empty ones are left out. */
export function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  if (properties.href) element.href = inAccount(properties.href);
  element.append(...children.filter(Boolean));
  return element;
}

export function linkToX(href, text) {
  return el("a", { href, target: "_blank", rel: "noreferrer" }, text);
}

export function ago(moment) {
  const minutes = Math.floor((Date.now() - Date.parse(moment)) / 60_000);
  if (minutes < 1) return "just now";
  return `${minutes < 60 ? `${minutes} min` : minutes < 1440 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} d`} ago`;
}
