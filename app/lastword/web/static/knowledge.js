// The Knowledge page's forms. They are outside its live parts, so that nobody's change takes typed text away.
import { fetchInAccount } from "./account.js";
import { onSubmit, post } from "./actions.js";
import { el } from "./dom.js";
import { refresh } from "./live.js";
import { toast } from "./toast.js";

const editor = document.getElementById("answer");
/** The version of the answer that is being edited, or 0 for a new one. */
let version = 0;

async function request(path, query, options) {
  const response = await fetchInAccount(`${path}?${new URLSearchParams(query)}`, options);
  const answer = await response.json();
  return response.ok ? { ok: true, answer } : answer;
}

async function ask({ q }) {
  const { ok, answer, message } = await request("/api/facts/search", { q: q.value });
  const passages = (answer ?? []).flatMap(({ file, heading, text }) => [
    el("h2", { className: "words", dir: "auto" }, heading || file),
    el("p", { className: "detail", dir: "auto" }, text),
    el("p", { className: "caption words" }, heading && file),
  ]);
  if (ok && !passages.length) passages.push(el("p", {}, "No passage answers this."));
  document.getElementById("passages").replaceChildren(...passages);
  return message;
}

async function saveAnswer({ question, answer }) {
  const saved = await post("/api/facts/answers", { question: question.value, answer: answer.value, version });
  await refresh({});
  if (saved.ok) return finish(editor, "Saved as a fact.");
  if (saved.error !== "changed") return saved.message;
  version = saved.version;
  return `${saved.message}\n\nYours is not saved yet. Save again to use it instead.`;
}

async function upload({ file: field }) {
  const [file] = field.files;
  const ending = file.name.slice(file.name.lastIndexOf(".")).toLowerCase();
  const limit = JSON.parse(field.form.dataset.maxBytes)[ending] ?? 0;
  // One byte past the limit is enough for the server to refuse the file and say why.
  const { ok, message } = await request("/api/facts/documents", { name: file.name }, { method: "POST", body: file.slice(0, limit + 1) });
  await refresh({});
  return ok ? finish(field.form, "Uploaded.") : message;
}

function finish(form, message) {
  form.reset();
  toast(message);
}

// Each resolves to a message if it failed.
const FORMS = { ask, answer: saveAnswer, upload };

onSubmit(
  "#ask, #answer, #upload",
  (form) => FORMS[form.id](form.elements).catch(() => "Lastword did not answer. Try again."),
  (problem, form) => (form.querySelector(".problem").textContent = problem ?? ""),
);

function startEditing(edited) {
  version = edited;
  editor.querySelector("h2").textContent = edited ? "Edit the answer" : "Add an answer";
  editor.querySelector(".problem").textContent = "";
}

addEventListener("beforeunload", (event) => editor?.elements.answer.value && event.preventDefault());
editor?.addEventListener("reset", () => startEditing(0));
addEventListener(
  "click",
  (event) => {
    const { edits, removes } = event.target.dataset;
    if (removes && !confirm(`Remove “${removes}”? This cannot be undone.`)) event.stopImmediatePropagation();
    if (!edits) return;
    const { question, answer } = editor.elements;
    if (answer.value && !confirm("Discard the answer that you have not saved?")) return;
    [question.value, answer.value] = [...event.target.closest("[data-item]").querySelectorAll(".words")].map((part) => part.textContent);
    startEditing(Number(edits));
    answer.focus();
  },
  { capture: true },
);
