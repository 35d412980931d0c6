import { post } from "./actions.js";
import { el, linkToX } from "./dom.js";

const board = document.getElementById("briefing");
const form = document.getElementById("ask");
const conversation = document.getElementById("conversation");
const context_id = String(Math.random());

function item({ author, text, url, note, new: isNew }) {
  return el("li", {},
    el("p", { className: "words" }, linkToX(url, `@${author}`), " ", isNew && el("span", { className: "tag replied" }, "New"), " ", el("bdi", {}, text)),
    note && el("p", { className: "muted" }, note));
}

function section({ title, items, more, note }) {
  return el("section", { className: "card" },
    el("h2", {}, title),
    items.length && el("ul", { className: "plain" }, ...items.map(item)),
    more && el("p", { className: "muted" }, `and ${more} more`),
    note && el("p", { className: "muted words" }, note));
}

async function brief() {
  const button = document.getElementById("refresh");
  button.disabled = true;
  const answer = await post("/api/assistant/briefing");
  board.replaceChildren(...(answer.ok ? answer.sections.map(section) : [el("p", { className: "problem" }, answer.message ?? answer.error)]));
  button.disabled = false;
}

/** Only addresses of posts become links. */
function withLinks(text) {
  return text.split(/(https:\/\/x\.com\/\w+\/status\/\d+)/).map((part, index) => (index % 2 ? linkToX(part, "View on X") : part));
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  const question = form.question.value;
  const words = el("p", { className: "words" }, "Looking…");
  conversation.append(el("li", { className: "turn ours" }, el("p", { className: "words" }, question)), el("li", { className: "turn" }, words));
  form.ariaBusy = "true";
  const answer = await post("/api/assistant/ask", { question, context_id });
  form.ariaBusy = null;
  words.replaceChildren(...(answer.ok ? withLinks(answer.answer) : [el("span", { className: "fault" }, answer.message)]));
  if (answer.ok && form.question.value === question) form.reset();
  form.scrollIntoView({ block: "nearest" });
});
document.getElementById("refresh").addEventListener("click", brief);
brief();
