// The message at the foot of the page. It is about the latest action only.
import { el } from "./dom.js";

const box = document.getElementById("toast");
let timer;

export function clearToast() {
  clearTimeout(timer);
  box.replaceChildren();
}

/** One that is `lasting`, or has an `undo`, stays until it is closed or the next action starts. */
export function toast(message, { undo, lasting } = {}) {
  const button = (text, action) => el("button", { id: text.toLowerCase(), onclick: () => (clearToast(), action?.()) }, text);
  clearToast();
  box.append(el("span", {}, message));
  if (undo) box.append(button("Undo", undo));
  if (undo || lasting) box.append(button("Close"));
  else timer = setTimeout(clearToast, 5000);
}
