// The inbox: rows that come and go, moving by keyboard, and bulk actions.
import { post, shortcut, toast } from "./actions.js";
import { inUse, noteMovement, onRefresh, refresh, remember, swap } from "./live.js";

const list = document.getElementById("rows");
const pickAll = document.getElementById("pick-all");
const rows = () => [...list.children];
const picked = () => rows().filter((row) => row.querySelector(".pick").checked);

function showBulk() {
  const count = picked().length;
  document.getElementById("bulk").hidden = count === 0;
  pickAll.checked = count > 0 && count === rows().length;
}

/** Moving an element takes its focus away, so the other rows move around the one that has it. */
function arrange(ids) {
  const wanted = rows().sort((one, other) => ids.indexOf(one.id) - ids.indexOf(other.id));
  if (wanted.every((row, place) => row === list.children[place])) return;
  const fixed = Math.max(0, wanted.findIndex((row) => row.matches(":focus-within")));
  wanted[fixed].before(...wanted.slice(0, fixed));
  wanted[fixed].after(...wanted.slice(fixed + 1));
  noteMovement();
}

onRefresh((page) => {
  const fresh = page.getElementById("rows");
  const ids = [...fresh.children].map((row) => row.id);
  for (const row of rows()) {
    // A row older than the fresh page was only pushed off its end, and stays.
    const gone = !page.getElementById(row.id) && Number(row.dataset.seq) >= Number(fresh.dataset.oldest);
    if (!gone || inUse(row)) continue;
    if (row.matches(":focus-within")) (row.nextElementSibling ?? row.previousElementSibling)?.focus({ preventScroll: true });
    row.remove();
    noteMovement();
  }
  for (const row of [...fresh.children]) {
    const old = document.getElementById(row.id);
    const older = rows().find((other) => Number(other.dataset.seq) < Number(row.dataset.seq));
    if (old) swap(old, row);
    else list.insertBefore(remember(row), older ?? null);
  }
  if ("inQueueOrder" in list.dataset) arrange(ids);
  for (const part of [".empty", ".paging"]) {
    if (!document.querySelector(`${part}:focus-within`)) document.querySelector(part).replaceWith(page.querySelector(part));
  }
  showBulk();
});

addEventListener("change", ({ target }) => {
  if (target === pickAll) rows().forEach((row) => (row.querySelector(".pick").checked = pickAll.checked));
  showBulk();
});

addEventListener("click", async ({ target }) => {
  const action = target.dataset.bulk;
  if (!action) return;
  const answer = await post(`/api/engagements/${action}`, { post_ids: picked().map((row) => row.dataset.id) });
  if (!answer.ok) return toast(answer.message);
  const [done, only] = action === "reject" ? ["rejected", "unsent and failed ones"] : ["marked reviewed", "skips and failures"];
  toast(`${answer.changed.length} ${done}.` + (answer.unchanged.length ? ` ${answer.unchanged.length} left: only ${only} can be.` : ""));
  rows().forEach((row) => (row.querySelector(".pick").checked = false));
  await refresh();
});

addEventListener("keydown", (event) => {
  const key = shortcut(event);
  const current = event.target.closest(".row");
  if (key === "x") current?.querySelector(".pick").click();
  if (key !== "j" && key !== "k") return;
  const next = current ? current[key === "j" ? "nextElementSibling" : "previousElementSibling"] : list.firstElementChild;
  next?.focus();
  next?.scrollIntoView({ block: "nearest" });
});
