// Only a restore or a shipped voice replaces what is in the editor, and each asks first if that is unsaved.
import { fetchInAccount } from "./account.js";
import { post } from "./actions.js";
import { el } from "./dom.js";
import "./lessons.js";

const [editor, trial, conflict] = ["prompt", "trial", "conflict"].map((id) => document.getElementById(id));
const { text, theirs } = editor.elements;
const [status, thread] = [editor.querySelector("[role=status]"), trial.querySelector(".thread")];
const voices = editor.querySelectorAll("[data-voice]");
let savedText = text.value;
let turns = [];

async function read(address) {
  const response = await fetchInAccount(address);
  if (!response.ok) throw new Error(`Lastword answered HTTP ${response.status}.`);
  return response;
}

/** Runs one piece of work at a time for a form, and shows its error there. */
async function run(form, work) {
  if (form.ariaBusy) return;
  const problem = form.querySelector(".problem");
  [form.ariaBusy, problem.textContent] = ["true", ""];
  await work().catch((error) => (problem.textContent = error.message));
  form.ariaBusy = null;
}

async function adopt(stored) {
  [editor.dataset.version, savedText] = [stored.version, stored.text];
  document.getElementById("in-use").textContent = stored.in_use;
  const fresh = new DOMParser().parseFromString(await (await read(location.href)).text(), "text/html");
  document.getElementById("history").replaceWith(fresh.getElementById("history"));
}

async function save() {
  status.textContent = "";
  const answer = await post(editor.action, { text: text.value, version: Number(editor.dataset.version) });
  if (answer.error === "changed") {
    const stored = await (await read(editor.action)).json();
    [theirs.value, conflict.hidden] = [stored.text, false];
    await adopt(stored);
  }
  if (!answer.ok) throw new Error(answer.message);
  conflict.hidden = true;
  await adopt(answer);
  status.textContent = text.value === savedText ? "Saved." : "Not saved yet.";
}

async function restore(address) {
  if (text.value !== savedText && !confirm("Replace your unsaved text with this version?")) return;
  editor.scrollIntoView();
  text.value = await (await read(address)).text();
  await save();
}

function startFrom(voice) {
  const isKept = [savedText, ...[...voices].map((each) => each.dataset.voice)].includes(text.value);
  if (!isKept && !confirm("Replace your unsaved text with this voice?")) return;
  text.value = voice;
  text.dispatchEvent(new Event("input"));
}

async function talk() {
  const said = { who: "you", text: trial.elements.message.value };
  const answer = await post(`${editor.action}/try`, { text: text.value, turns: [...turns, said] });
  if (!answer.ok) throw new Error(answer.message);
  turns.push(said, ...(answer.reply ? [{ who: "bot", text: answer.reply }] : []));
  const words = (content) => content && el("p", { className: "words", dir: "auto" }, content);
  const why = answer.why && el("p", { className: "objection" }, `This would not be posted. ${answer.why}`);
  thread.append(el("li", { className: "turn" }, words(said.text)), el("li", { className: "turn ours" }, words(answer.draft), why));
  trial.elements.message.value = "";
}

for (const [form, work] of [[editor, save], [trial, talk]]) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    run(form, work);
  });
}
for (const each of voices) each.addEventListener("click", () => startFrom(each.dataset.voice));
trial.addEventListener("reset", () => {
  turns = [];
  thread.replaceChildren();
});
text.addEventListener("input", () => (status.textContent = text.value === savedText ? "" : "Not saved yet."));
addEventListener("click", ({ target }) => target.dataset.restore && run(editor, () => restore(target.dataset.restore)));
addEventListener("beforeunload", (event) => text.value !== savedText && event.preventDefault());
