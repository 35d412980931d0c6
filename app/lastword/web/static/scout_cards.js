// Scout's lists of cards, and each card's buttons.
import { post } from "./actions.js";
import { ago, el, linkToX } from "./dom.js";
import { toast } from "./toast.js";

const [board, lists, others] = ["cards", "lists", "others"].map((id) => document.getElementById(id));
const cardOf = (thread) => document.getElementById(`thread-${thread.id}`);
/** An event that was already on its way may still hold a card by one of these authors. */
const answered = new Set();
const isWanted = (thread) => !answered.has(thread.author.toLowerCase());
/** A card with a request under way, or with its reply field open, is never moved or removed by a run. */
const IN_USE = "[aria-busy], .lead:has(form:not([hidden]))";
const removeUnlessInUse = (part) => part.matches(IN_USE) || part.querySelector(IN_USE) || part.remove();
let lastPress = { at: -Infinity };

/** How many cards this tab has changed. Lists that were asked for before a change are out of date. */
export let changes = 0;

function render(thread, agenda, cool) {
  const field = el("input", { required: true, autocomplete: "off" });
  const form = el("form", { className: "asking", hidden: true }, el("label", {}, "Your reply, or its address", field), el("button", { className: "primary" }, "Save"));
  const card = el("article", { className: `card lead${cool ? "" : " dimmed"}`, id: `thread-${thread.id}`, tabIndex: -1 },
    el("h3", { className: "words" }, thread.summary || thread.author),
    el("p", { className: "muted small" }, `${thread.author} · ${ago(thread.createdAt)}`),
    el("p", { className: thread.text === null ? "absent" : "words", dir: "auto" }, thread.text ?? "This text has expired."),
    el("p", { className: "tags" },
      el("span", { className: `tag ${thread.baitScore > 45 ? "failed" : "replied"}`, title: thread.reason }, `Bait ${thread.baitScore}`),
      ...[thread.engage, ...thread.flags].map((flag) => el("span", { className: "tag" }, flag.replaceAll("_", " ")))),
    el("div", { className: "actions" },
      linkToX(thread.url, "Open on X"),
      el("button", { onclick: () => (board.dataset.findsReply ? mark({}) : askForReply()) }, "Mark interacted"),
      el("button", { className: "quiet", onclick: dismiss }, "Not interested")),
    form,
    el("div", { className: "problem", role: "alert" }));
  const undo = el("button", { onclick: undismiss }, "Undo");
  const notice = el("p", { className: "dismissed", id: card.id }, el("span", {}, `Hid the thread by ${thread.author}.`), undo);
  card.dataset.author = notice.dataset.author = thread.author.toLowerCase();

  /** Resolves to null if this card already has a request under way. */
  async function send(path, body) {
    if (card.ariaBusy) return null;
    card.ariaBusy = "true";
    const answer = await post(path, { threadId: thread.id, ...body });
    card.ariaBusy = null;
    changes += 1;
    card.querySelector(".problem").textContent = answer.ok || !card.isConnected ? "" : answer.message;
    return answer;
  }
  function askForReply() {
    form.hidden = false;
    field.focus();
  }
  async function mark(reply) {
    const answer = await send("/api/interacted", { author: thread.author, agenda, ...reply });
    if (!answer) return;
    if (!answer.ok) return askForReply();
    answered.add(card.dataset.author);
    card.remove();
    board.querySelectorAll("[data-author]").forEach((each) => answered.has(each.dataset.author) && removeUnlessInUse(each));
    toast(answer.warning ?? `Noted. Scout will leave ${thread.author} out for 24 hours.`);
  }
  async function dismiss() {
    if (!(await send("/api/scout/dismiss"))?.ok) return;
    card.replaceWith(notice);
    undo.focus({ preventScroll: true });
  }
  async function undismiss() {
    const answer = await send("/api/scout/undismiss");
    if (!answer?.ok) return answer && toast(answer.message);
    notice.replaceWith(card);
    card.focus({ preventScroll: true });
  }
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const typed = field.value.trim();
    if (typed) mark(/^https?:\S+$/i.test(typed) ? { replyUrl: typed } : { reply: typed });
    else card.querySelector(".problem").textContent = "Paste your reply, or its address, first.";
  });
  return card;
}

function sectionFor({ startedAt, agenda }) {
  const id = `list-${startedAt}`;
  const section = document.getElementById(id) ?? el("section", { id }, el("h2", { className: "agenda" }, "Found for ", el("q", {}, agenda)), el("p", { className: "muted small words" }));
  if (!section.isConnected) lists.insertBefore(section, [...lists.children].find((other) => other.id < id) ?? null);
  return section;
}

/** New cards go below those already being read. A card that another run found first moves to this run's list. */
export function addCards(list) {
  if (!list.threads.length) return;
  const section = sectionFor(list);
  section.querySelector("p").textContent = `Run started ${ago(list.startedAt)}. Searches: ${list.queries.join(" · ")}`;
  for (const thread of list.threads.filter(isWanted)) {
    const old = cardOf(thread);
    if (old?.matches(IN_USE) || (old?.parentNode === section && old.matches(".lead"))) continue;
    old?.remove();
    section.append(render(thread, list.agenda, true));
  }
}

export function addDimmedCards(threads, agenda) {
  others.querySelector("q").textContent = agenda;
  others.append(...threads.filter((thread) => isWanted(thread) && !cardOf(thread)).map((thread) => render(thread, agenda, false)));
}

export function clearDimmedCards() {
  others.querySelectorAll("[data-author]").forEach(removeUnlessInUse);
}

/** Makes the page match the saved lists. The cards that stay are not touched, nor is an Undo. */
export function showLists(saved) {
  answered.clear();
  saved.forEach(addCards);
  const kept = new Set(saved.flatMap((list) => [`list-${list.startedAt}`, ...list.threads.map((thread) => `thread-${thread.id}`)]));
  lists.querySelectorAll("section, .lead").forEach((each) => kept.has(each.id) || removeUnlessInUse(each));
}

// When a card goes, something else slides under the pointer. The second half of a double click must not press it.
board.addEventListener("click", (event) => {
  const { timeStamp: at, clientX: x, clientY: y, detail } = event;
  const sameSpot = at - lastPress.at < 500 && Math.hypot(x - lastPress.x, y - lastPress.y) < 8;
  if (detail && (detail > 1 || sameSpot) && event.target.closest("button, a")) {
    event.preventDefault();
    event.stopPropagation();
  } else if (event.target.closest("button")) {
    lastPress = { at, x, y };
  }
}, { capture: true });
