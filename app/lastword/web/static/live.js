// Keeps a page current by fetching it again and swapping in the parts that changed.

const served = new WeakMap();
const hooks = [];
let latest = 0;

/** Remember an element as the server sent it, before the reader's typing changes it. */
export function remember(element) {
  served.set(element, element.outerHTML);
  return element;
}

/** An open editor or an action under way must not be lost, so its element is never replaced. */
export function inUse(element) {
  return element.matches("[aria-busy=true]") || element.querySelector("form.editor:not([hidden])") !== null;
}

export function swap(old, fresh) {
  if (inUse(old) || served.get(old) === fresh.outerHTML) return;
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const [problem, picked] = [old.querySelector(".problem"), old.querySelector(".pick:checked")];
  old.replaceWith(remember(fresh));
  if (problem) fresh.querySelector(".problem")?.replaceWith(problem);
  if (picked) fresh.querySelector(".pick").checked = true;
  if (focused) {
    const same = document.getElementById(focused.id) ?? (fresh.matches("[tabindex]") ? fresh : document.getElementById("main"));
    same.focus({ preventScroll: true });
  }
}

let movedAt = -Infinity;

/** Call when a row leaves, since another then slides under the pointer and takes the focus. */
export function noteMovement() {
  movedAt = performance.now();
}

/** Whether a press may have been meant for a row that has just been removed. */
export function justMoved() {
  return performance.now() - movedAt < 600;
}

export function onRefresh(hook) {
  hooks.push(hook);
}

export async function refresh() {
  const turn = ++latest;
  const response = await fetch(location.href, { headers: { accept: "text/html" } }).catch(() => null);
  const stale = !response?.ok || response.redirected;
  document.getElementById("stale").hidden = !stale;
  if (stale) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (turn !== latest) return;

  // Whatever the reader is on stays where it is on the screen, so that a click never lands on another row.
  const rows = [...document.querySelectorAll(".row")].filter((row) => row.getBoundingClientRect().bottom > 0);
  const held = rows.find((row) => row.matches(":hover")) ?? rows.find((row) => row.matches(":focus-within"));
  const anchor = held ?? (scrollY > 0 ? rows[0] : undefined);
  const before = anchor?.getBoundingClientRect().top;
  for (const old of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(old.id);
    if (fresh) swap(old, fresh);
  }
  hooks.forEach((hook) => hook(page));
  const after = anchor && document.getElementById(anchor.id)?.getBoundingClientRect().top;
  if (after !== undefined) scrollBy(0, after - before);
}

document.querySelectorAll("[data-live], .row").forEach(remember);
setInterval(() => document.hidden || refresh(), 4000);
