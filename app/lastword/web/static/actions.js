// Buttons and forms with data-post call the JSON API. Text is only ever set as text.
import { el } from "./dom.js";
import { justMoved, refresh } from "./live.js";

let toastTimer;

export function toast(message) {
  const box = document.getElementById("toast");
  box.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), 5000);
}

/** Resolves to {ok, ...answer}; a failure always has a message. */
export async function post(path, body = {}) {
  try {
    const headers = { "content-type": "application/json" };
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
    const answer = await response.json().catch(() => ({ message: `Lastword answered HTTP ${response.status}.` }));
    return { ...answer, ok: response.ok };
  } catch {
    return { ok: false, message: "Lastword did not answer. Check whether it went through before trying again." };
  }
}

async function act(source, path, body) {
  const scope = source.closest("[data-item]") ?? source;
  if (scope.ariaBusy === "true") return;
  const problem = scope.querySelector(".problem");
  problem?.replaceChildren();
  scope.ariaBusy = "true";
  const answer = await post(path, body);
  scope.ariaBusy = null;
  if (answer.error === "changed" && source.matches("form")) return showChange(source, answer.message);
  if (answer.ok) {
    scope.querySelectorAll("form.editor").forEach((form) => form.reset());
    const sent = answer.status === "replied" ? "Sent." : `Not sent yet. ${answer.explanation}`;
    toast(answer.retracting ? "Not deleted yet. Lastword will keep trying." : source.dataset.done ?? sent);
  } else if (problem) {
    problem.append(answer.message);
    if (answer.error === "thread_cap") problem.append(overrideButton(path, body));
  } else {
    toast(answer.message);
  }
  await refresh();
}

/** A row with an open editor is never refreshed, so close it, show the post as it is now, and put the text back. */
async function showChange(form, message) {
  const text = form.elements[0].value;
  form.reset();
  await refresh();
  const fresh = document.getElementById(form.id);
  // If someone else has replied meanwhile, the editor with this id would now delete their reply.
  if (fresh?.dataset.post !== form.dataset.post) return toast(message);
  fresh.elements[0].value = text;
  setOpen(fresh, true);
  fresh.closest("[data-item]").querySelector(".problem").append(message);
}

function overrideButton(path, body) {
  const button = el("button", {}, "Send anyway");
  Object.assign(button.dataset, { post: path, body: JSON.stringify({ ...body, override_cap: true }) });
  return button;
}

function setOpen(form, open) {
  form.hidden = !open;
  document.querySelector(`[data-opens="${form.id}"]`).ariaExpanded = String(open);
  const field = form.elements[0];
  (open ? field : form.closest("[data-item]")).focus();
  if (open) field.setSelectionRange?.(field.value.length, field.value.length);
  if (open && field.matches("[data-counted]")) count(field);
}

// The server counts, so that there is one implementation of X's rules.
async function count(field) {
  const text = field.value;
  const { ok, length, limit } = await post("/api/length", { text });
  if (!ok || field.value !== text) return;
  const output = field.form.querySelector(".count");
  output.value = `${length} / ${limit}`;
  output.classList.toggle("over", length > limit);
}

/** The letter pressed, unless it was typed into a field, held down or part of a chord. */
export function shortcut(event) {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  return typing || event.ctrlKey || event.metaKey || event.altKey ? null : event.key;
}

addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button");
  // The second half of a double click must not approve whichever draft comes next.
  if (button?.dataset.post && detail < 2 && !justMoved()) act(button, button.dataset.post, JSON.parse(button.dataset.body ?? "{}"));
  if (button?.dataset.opens) setOpen(document.getElementById(button.dataset.opens), true);
});
addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  act(form, form.dataset.post, { ...JSON.parse(form.dataset.body ?? "{}"), ...Object.fromEntries(new FormData(form)) });
});
addEventListener("reset", ({ target }) => {
  if (!target.matches(".editor") || target.hidden) return;
  target.closest("[data-item]").querySelector(".problem").replaceChildren();
  setOpen(target, false);
});
addEventListener("input", ({ target }) => target.matches("[data-counted]") && count(target));
addEventListener("keydown", (event) => {
  const editor = event.target.closest("form.editor");
  if (editor && event.key === "Enter" && (event.ctrlKey || event.metaKey)) editor.requestSubmit();
  const untouched = editor && editor.elements[0].value === (editor.elements[0].defaultValue ?? "");
  if (untouched && event.key === "Escape") editor.reset();
  const key = shortcut(event);
  const item = event.target.closest("[data-item]") ?? document.getElementById("decision");
  // A key held down must not approve row after row.
  if (!item || item.querySelector(".editor:not([hidden])") || event.repeat || !/^[a-z]$/.test(key ?? "")) return;
  const control = item.querySelector(`[data-key=${key}]`);
  if (control) event.preventDefault();
  control?.click();
});
