// The Assistant page: the briefing, and a conversation that lasts as long as this tab and the server remember it.
import { fetchInAccount, storage } from "./account.js";
import { post } from "./actions.js";
import { ago, el, linkToX } from "./dom.js";
import { refresh as showSpending } from "./live.js";

const [board, refresh, form, conversation, restart] = ["briefing", "refresh", "ask", "conversation", "restart"].map((id) => document.getElementById(id));
const problem = form.querySelector(".problem");
/** The briefing on the page. It goes with each question, so that "the first one" means what the reader sees. */
let briefing = null;

function startConversation() {
  storage.set("conversation", crypto.getRandomValues(new Uint32Array(4)).join("-"));
  conversation.replaceChildren();
}

function item({ author, text, url, consoleUrl, note, new: isNew }) {
  const who = url ? linkToX(url, `@${author}`) : `@${author}`;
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

function showAge() {
  if (briefing) document.getElementById("age").textContent = `Read from X ${ago(briefing.readAt)}.`;
}

async function brief(reuse) {
  refresh.disabled = true;
  const answer = await post(`/api/assistant/briefing?reuse=${reuse}`);
  refresh.disabled = false;
  document.getElementById("briefing-problem").textContent = answer.ok ? "" : answer.message ?? answer.error;
  if (answer.ok) {
    briefing = { readAt: answer.readAt, sections: answer.sections };
    refresh.textContent = `Refresh (about $${answer.refreshUsd.toFixed(answer.refreshUsd && answer.refreshUsd < 0.05 ? 3 : 2)})`;
  }
  board.replaceChildren(...(briefing?.sections.map(section) ?? []));
  showAge();
  showSpending();
}

/** `html` is the server's rendering of the answer, in which all of the answer's own markup is escaped. */
function turns({ question, html }) {
  return [el("li", { className: "turn ours" }, el("p", { className: "words" }, question)), el("li", { className: "turn answer", innerHTML: html })];
}

async function restore() {
  if (!storage.get("conversation")) return startConversation();
  const response = await fetchInAccount(`/api/assistant/conversation?context_id=${storage.get("conversation")}`).catch(() => null);
  if (response?.ok) conversation.prepend(...(await response.json()).exchanges.flatMap(turns));
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  const question = form.question.value;
  const [asked, answered] = turns({ question, html: "<p>Looking…</p>" });
  conversation.append(asked, answered);
  problem.textContent = "";
  form.ariaBusy = "true";
  await loaded;
  const answer = await post("/api/assistant/ask", { question, briefing, context_id: storage.get("conversation") });
  form.ariaBusy = null;
  if (answer.ok) {
    answered.innerHTML = answer.html;
    if (form.question.value === question) form.reset();
  } else {
    [asked, answered].forEach((turn) => turn.remove());
    problem.textContent = answer.message;
  }
  form.scrollIntoView({ block: "nearest" });
  showSpending();
});
restart.addEventListener("click", () => (startConversation(), form.question.focus()));
// The second half of a double click must not pay for another briefing.
refresh.addEventListener("click", ({ detail }) => detail < 2 && brief(false));
setInterval(showAge, 30_000);
const loaded = Promise.allSettled([restore(), brief(true)]);
