// Keeps a page current by fetching it again. Whatever can be acted on changes only when the operator asks for that.
import { fetchInAccount } from "./account.js";
import { focusEditor, hasUnsentText, restoreEditors } from "./editors.js";

const SETTLE_MS = 600;
const served = new WeakMap();
const settling = new WeakMap();
const hooks = [];
const news = document.getElementById("news");
let queue = Promise.resolve();

/** Turns an item's buttons off for a moment, since a press may have been meant for what was there before. */
export function noteMovement(item) {
  item.classList.add("moved");
  clearTimeout(settling.get(item));
  settling.set(item, setTimeout(() => item.classList.remove("moved"), SETTLE_MS));
}

export function justMoved(item) {
  return item ? item.matches(".moved") : document.querySelector(".moved") !== null;
}

export function offer(text) {
  if (news.textContent !== text) news.textContent = text;
  news.hidden = !text;
}

/** Puts `fresh` in the place of `old`, with the same typed text, message and focus. */
export function replace(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const problem = old.querySelector(".problem");
  old.replaceWith(fresh);
  if (problem) fresh.querySelector(".problem")?.replaceWith(problem);
  restoreEditors(fresh);
  if (!focused) return;
  const editor = fresh.querySelector(".editor:not([hidden])");
  if (editor) return focusEditor(editor);
  // The control that had the focus may be gone or hidden by now.
  for (const target of [document.getElementById(focused.id), fresh, document.getElementById("main")]) {
    target?.focus({ preventScroll: true });
    if (document.activeElement === target) return;
  }
}

function updatePart(old, fresh, asked) {
  const changed = old.dataset.state !== fresh.dataset.state;
  const inUse = old.querySelector(".editor:not([hidden])") !== null;
  // A draft that took the place of the one being read could be approved unread.
  const waits = !asked && (inUse || (changed && fresh.querySelector("[data-key=a]") !== null));
  if (old.ariaBusy && !asked) return;
  if (old.dataset.state) offer(waits && changed ? "Show what changed" : "");
  if (waits || (served.get(old) === fresh.outerHTML && !inUse)) return;
  served.set(fresh, fresh.outerHTML);
  replace(old, fresh);
  if (changed && (!asked || asked.all)) noteMovement(fresh);
}

/** Scrolls so that the row the reader is on stays where it is, and guards every row that still moves. */
function holdingRowsStill(change) {
  const top = (row) => row.getBoundingClientRect().top;
  const rows = () => [...document.querySelectorAll(".row")];
  const before = new Map(rows().map((row) => [row.id, top(row)]));
  const onScreen = rows().filter((row) => row.getBoundingClientRect().bottom > 0);
  const held = onScreen.find((row) => row.matches(":hover")) ?? onScreen.find((row) => row.matches(":focus-within")) ?? onScreen[0];
  change();
  const anchor = held && document.getElementById(held.id);
  if (anchor) scrollBy(0, top(anchor) - before.get(anchor.id));
  rows().filter((row) => !(Math.abs(top(row) - before.get(row.id)) < 2)).forEach(noteMovement);
}

async function fetchPage(ids) {
  const url = new URL(location.href);
  if (ids.length) url.searchParams.set("also", ids.join());
  const response = await fetchInAccount(url, { headers: { accept: "text/html" }, signal: AbortSignal.timeout(15_000) });
  // A filter with a bad value is answered with the whole page and a 400.
  return (response.ok || response.status === 400) && !response.redirected ? new DOMParser().parseFromString(await response.text(), "text/html") : null;
}

async function update(asked) {
  if (asked?.all) {
    // A row with unsent text stays on show, even if a colleague's decision has taken it off this list.
    const typedIn = [...document.querySelectorAll(".row")].filter(hasUnsentText).map((row) => row.dataset.id);
    asked = { all: true, ids: [...(asked.ids ?? []), ...typedIn], refused: typedIn };
  }
  const page = await fetchPage(asked?.ids ?? []).catch(() => null);
  holdingRowsStill(() => {
    document.getElementById("stale").hidden = page !== null;
    if (!page) return;
    for (const old of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(old.id);
      if (fresh) updatePart(old, fresh, asked);
    }
    hooks.forEach((hook) => hook(page, asked ?? {}));
  });
}

export function onRefresh(hook) {
  hooks.push(hook);
}

/**
 * Refreshes run one after another. `asked` is given when the operator has just done something:
 * `ids` are the mentions that they acted on, `refused` those that must stay on show, and `all` asks for the whole list.
 */
export function refresh(asked) {
  return (queue = queue.then(() => update(asked)).catch(reportError));
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, 4000);
}

document.querySelectorAll("[data-live]").forEach((part) => served.set(part, part.outerHTML));
restoreEditors(document);
setTimeout(poll, 4000);
news?.addEventListener("click", async ({ detail }) => {
  if (detail > 1) return;
  await refresh({ all: true });
  if (document.getElementById("rows")) scrollTo(0, 0);
});
// A page that comes back from the browser's cache may hold text that has since been sent from another page.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
