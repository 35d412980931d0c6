// One of Scout's cards, with its buttons.
import { post, toast } from "./actions.js";
import { ago, el, linkToX } from "./dom.js";

const list = document.getElementById("cards");

async function act(card, path, body) {
  const answer = await post(path, body);
  card.querySelector(".problem").textContent = answer.ok ? "" : answer.message;
  return answer;
}

function render(thread, cool) {
  const field = el("input", { required: true, autocomplete: "off" });
  const form = el("form", { className: "asking", hidden: true }, el("label", {}, "Your reply, or its address", field), el("button", { className: "primary" }, "Save"));
  const card = el("article", { className: `card lead${cool ? "" : " dimmed"}`, id: `thread-${thread.id}` },
    el("h2", { className: "words" }, thread.summary || thread.author),
    el("p", { className: "muted small" }, `${thread.author} · ${ago(thread.createdAt)}`),
    el("p", { className: thread.text === null ? "absent" : "words", dir: "auto" }, thread.text ?? "This text has expired."),
    el("p", { className: "tags" },
      el("span", { className: `tag ${thread.baitScore > 45 ? "failed" : "replied"}`, title: thread.reason }, `Bait ${thread.baitScore}`),
      ...[thread.engage, ...thread.flags].map((flag) => el("span", { className: "tag" }, flag.replaceAll("_", " ")))),
    el("div", { className: "actions" },
      linkToX(thread.url, "Open on X"),
      el("button", { onclick: () => (list.dataset.findsReply ? mark({}) : askForReply()) }, "Mark interacted"),
      el("button", { className: "quiet", onclick: dismiss }, "Not interested")),
    form,
    el("div", { className: "problem", role: "alert" }));
  card.dataset.author = thread.author.toLowerCase();

  function askForReply() {
    form.hidden = false;
    field.focus();
  }
  async function mark(reply) {
    const answer = await act(card, "/api/interacted", { threadId: thread.id, author: thread.author, ...reply });
    if (!answer.ok) return askForReply();
    [...list.children].filter((other) => other.dataset.author === card.dataset.author).forEach((other) => other.remove());
    toast(answer.warning ?? `Noted. Scout will leave ${thread.author} out for 24 hours.`);
  }
  async function dismiss() {
    if ((await act(card, "/api/scout/dismiss", { threadId: thread.id })).ok) card.remove();
  }
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    mark(/^https?:\S+$/.test(field.value.trim()) ? { replyUrl: field.value } : { reply: field.value });
  });
  return card;
}

/** Cool cards go above the dimmed ones, and below those already being read. */
export function addCards(cool, others = []) {
  const unseen = (thread) => !document.getElementById(`thread-${thread.id}`);
  cool.filter(unseen).forEach((thread) => list.insertBefore(render(thread, true), list.querySelector(".dimmed")));
  list.append(...others.filter(unseen).map((thread) => render(thread, false)));
}

export function clearCards() {
  list.replaceChildren();
}
