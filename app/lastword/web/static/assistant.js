// The Assistant page: the briefing, and this tab's conversation, which the server keeps.
import { fetchInAccount, storage } from "./account.js";
import { post } from "./actions.js";
import { ago, el, linkToX } from "./dom.js";
import { refresh as showSpending } from "./live.js";

const [board, refresh, form, conversation, restart] = ["briefing", "refresh", "ask", "conversation", "restart"].map((id) => document.getElementById(id));
const problem = form.querySelector(".problem");
/** The briefing on the page. It goes with each question, so that "the first one" means what the reader sees. */
let briefing = null;
let nextLook;

function startConversation() {
  storage.set("conversation", crypto.getRandomValues(new Uint32Array(4)).join("-"));
  conversation.replaceChildren();
}

function item({ author, text, url, consoleUrl, note, new: isNew }) {
  const name = author ? `@${author}` : "You";
  const who = url ? linkToX(url, name) : name;
  return el("li", {},
    el("p", { className: "words" }, who, " ", isNew && el("span", { className: "tag replied" }, "New"), " ", el("bdi", {}, text)),
    note && el("p", { className: "muted" }, note, " ", consoleUrl && el("a", { href: consoleUrl }, "Open thread")));
}

function rest({ more, moreIsExact, moreUrl }) {
  const words = `and ${moreIsExact ? "" : "at least "}${more.toLocaleString("en")} more`;
  if (!moreUrl) return words;
  return moreUrl.startsWith("/") ? el("a", { href: moreUrl }, words) : linkToX(moreUrl, `${words} on X`);
}

function section(part) {
  return el("section", { className: "card" },
    el("h2", {}, part.title),
    part.items.length && el("ul", { className: "plain" }, ...part.items.map(item)),
    part.more && el("p", { className: "muted more" }, rest(part)),
    part.note && el("p", { className: "muted words" }, ...part.note.split("`").map((words, index) => (index % 2 ? el("code", {}, words) : words))));
}

/** Names only the sections that were read from X, each with its own age. */
function showAge() {
  if (!briefing) return;
  const titles = {};
  for (const { title, readAt } of briefing.sections) if (readAt) (titles[ago(readAt)] ??= []).push(title);
  const sentences = Object.entries(titles).map(([age, read]) => `Read from X ${age}: ${read.join(", ")}.`);
  document.getElementById("age").textContent = sentences.join(" ") || "Nothing could be read from X.";
}

async function brief(reuse) {
  refresh.disabled = true;
  const answer = await post(`/api/assistant/briefing?reuse=${reuse}`);
  refresh.disabled = false;
  document.getElementById("briefing-problem").textContent = answer.ok ? "" : answer.message ?? answer.error;
  if (answer.ok) {
    briefing = { readAt: answer.readAt, sections: answer.sections };
    refresh.textContent = answer.refreshUsd ? `Refresh (about $${answer.refreshUsd.toFixed(answer.refreshUsd < 0.05 ? 3 : 2)})` : "Refresh";
  }
  board.replaceChildren(...(briefing?.sections.map(section) ?? []));
  showAge();
  showSpending();
}

/** `html` is the server's rendering of the answer, in which all of the answer's own markup is escaped. */
function turns({ question, html, state }) {
  const className = `turn answer ${{ failed: "fault", interrupted: "fault", erased: "muted" }[state] ?? ""}`;
  return [el("li", { className: "turn ours" }, el("p", { className: "words" }, question)), el("li", { className, innerHTML: html })];
}

/** Shows the conversation as the server has it, and looks again while a question waits. Resolves to its exchanges. */
async function showConversation() {
  const id = storage.get("conversation");
  const stored = await fetchInAccount(`/api/assistant/conversation?context_id=${id}`).then((response) => response.json()).catch(() => null);
  clearTimeout(nextLook);
  // The server may not have stored the question that is being sent yet. This runs again once that is answered.
  if (form.ariaBusy || id !== storage.get("conversation")) return [];
  if (!stored || stored.exchanges?.some(({ state }) => state === "waiting")) nextLook = setTimeout(showConversation, 1000);
  if (!stored?.exchanges) return [];
  // Turns that have not changed stay in place, so that a screen reader does not read them out again.
  const fresh = stored.exchanges.flatMap(turns);
  const firstChanged = fresh.findIndex((turn, index) => !turn.isEqualNode(conversation.children[index]));
  const kept = firstChanged < 0 ? fresh.length : firstChanged;
  [...conversation.children].slice(kept).forEach((turn) => turn.remove());
  conversation.append(...fresh.slice(kept));
  return stored.exchanges;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  const question = form.question.value;
  conversation.append(...turns({ question, html: "<p>Looking…</p>" }));
  problem.textContent = "";
  form.ariaBusy = "true";
  const answer = await post("/api/assistant/ask", { question, briefing, context_id: storage.get("conversation") });
  form.ariaBusy = null;
  if (answer.ok && form.question.value === question) form.reset();
  const exchanges = await showConversation();
  // A failure that the server has stored is already shown in the conversation.
  if (!answer.ok && exchanges.at(-1)?.answer !== answer.message) problem.textContent = answer.message;
  form.scrollIntoView({ block: "nearest" });
  showSpending();
});
restart.addEventListener("click", () => (startConversation(), form.question.focus()));
// The second half of a double click must not pay for another briefing.
refresh.addEventListener("click", ({ detail }) => detail < 2 && brief(false));
setInterval(showAge, 30_000);
if (!storage.get("conversation")) startConversation();
showConversation();
brief(true);
