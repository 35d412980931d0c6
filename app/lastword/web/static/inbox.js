// The inbox's list. A row changes, comes or goes only when the operator acts on it or asks for what is new.
import { storage } from "./account.js";
import { decide, shortcut } from "./actions.js";
import { restoreEditors } from "./editors.js";
import { noteMovement, offer, onRefresh, replace } from "./live.js";

const list = document.getElementById("rows");
const [toolbar, pickAll, bulk] = ["toolbar", "pick-all", "bulk"].map((id) => document.getElementById(id));
const rows = () => [...list.children];
const box = (row) => row.querySelector(".pick");
const picked = () => rows().filter((row) => box(row).checked);
const seq = (row) => Number(row.dataset.seq);

// A tick is stored with the row's state, so it stays with its row and does not outlast a change to it.
const tickKey = (row) => `tick ${list.dataset.view} ${row.id}`;

function setTick(row, ticked) {
  if (ticked) storage.set(tickKey(row), row.dataset.state);
  else storage.remove(tickKey(row));
}

function showTicks() {
  rows().forEach((row) => (box(row).checked = storage.get(tickKey(row)) === row.dataset.state));
  const ticked = picked();
  bulk.hidden = ticked.length === 0;
  pickAll.checked = ticked.length > 0 && ticked.length === rows().length;
  pickAll.indeterminate = ticked.length > 0 && !pickAll.checked;
  document.getElementById("picked").textContent = ticked.length;
  for (const button of bulk.querySelectorAll("button")) {
    button.disabled = !ticked.some((row) => row.dataset.allows.includes(button.dataset.bulk));
  }
}

function showWholeList(page, refused) {
  const fresh = page.getElementById("rows");
  const focused = document.activeElement.closest(".row")?.id;
  Object.assign(list.dataset, fresh.dataset);
  const kept = rows().filter((row) => refused.includes(row.dataset.id) && !page.getElementById(row.id));
  list.replaceChildren(...kept, ...fresh.children);
  restoreEditors(list);
  document.getElementById(focused)?.focus({ preventScroll: true });
  for (const part of [".empty", ".paging"]) {
    const [old, next] = [document, page].map((root) => root.querySelector(part));
    if (!old.isEqualNode(next)) old.replaceWith(next);
  }
  leaveEmptyPage();
}

/** The server answers for a page with no rows left with the first page. */
function leaveEmptyPage() {
  if (list.dataset.insteadOfEmpty) history.replaceState(null, "", list.dataset.insteadOfEmpty);
}

function showActedOn(fresh, refused) {
  const old = document.getElementById(fresh.id);
  const stays = refused.includes(fresh.dataset.id) || ["all", fresh.dataset.view].includes(list.dataset.view);
  setTick(fresh, false);
  if (stays && old) {
    replace(old, fresh);
  } else if (stays) {
    list.insertBefore(fresh, rows().find((row) => seq(row) < seq(fresh)) ?? null);
    restoreEditors(fresh);
  } else if (old) {
    const next = old.matches(":focus-within") && (old.nextElementSibling ?? old.previousElementSibling);
    old.remove();
    if (!next) return;
    next.focus({ preventScroll: true });
    noteMovement(next);
  }
}

/** Marks the rows that are out of date, and says in a few words how the server's list differs from this one. */
function compareWith(fresh) {
  const current = new Map([...fresh.children].map((row) => [row.id, row]));
  for (const row of rows().filter((row) => !row.ariaBusy)) {
    const now = current.get(row.id);
    // A row older than the server's page was only pushed off its end, and nothing is known of it.
    if (now || seq(row) >= Number(fresh.dataset.oldest)) row.classList.toggle("outdated", now?.dataset.state !== row.dataset.state);
    if (now) row.querySelector("time").textContent = now.querySelector("time").textContent;
  }
  // Rows older than this list belong to the next page.
  const arrived = [...current.values()].filter((row) => !document.getElementById(row.id) && seq(row) >= Number(list.dataset.oldest));
  const outdated = list.querySelectorAll(".outdated").length;
  const inOrder = rows().every((row, place) => row.id === fresh.children[place]?.id);
  if (arrived.length) return `${arrived.length} new`;
  if (outdated) return `${outdated} changed`;
  return list.dataset.view === "waiting" && !inOrder ? "New order" : "";
}

onRefresh((page, { all, refused = [] }) => {
  [...page.getElementById("acted-on").content.children].forEach((row) => showActedOn(document.importNode(row, true), refused));
  const whole = all || rows().length === 0;
  offer(whole ? "" : compareWith(page.getElementById("rows")));
  if (whole) showWholeList(page, refused);
  showTicks();
});

addEventListener("change", ({ target }) => {
  if (target === pickAll) rows().forEach((row) => setTick(row, pickAll.checked));
  else if (target.matches(".pick")) setTick(target.closest(".row"), target.checked);
  showTicks();
});

toolbar.addEventListener("click", (event) => {
  const action = event.target.dataset.bulk;
  // By the second half of a double click, another control may be under the pointer.
  if (event.detail > 1 && event.target.matches("a, button")) event.preventDefault();
  else if (action) decide(picked().filter((row) => row.dataset.allows.includes(action)).map((row) => [row, action]));
});

// This listens on the document, so that it comes before the keys of the row that has the focus.
document.addEventListener("keydown", (event) => {
  const key = shortcut(event);
  const current = event.target.closest(".row");
  if (key === "x" && current && !event.repeat) box(current).click();
  if (key === "d" && picked().length && !event.repeat) {
    event.preventDefault();
    decide(picked().map((row) => [row, row.querySelector("[data-key=d]")?.dataset.decide]).filter(([, action]) => action));
  }
  if (key !== "j" && key !== "k") return;
  const next = current ? current[key === "j" ? "nextElementSibling" : "previousElementSibling"] : list.firstElementChild;
  next?.focus();
  next?.scrollIntoView({ block: "nearest" });
});

leaveEmptyPage();
showTicks();
