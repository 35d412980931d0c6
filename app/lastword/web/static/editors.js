// Open editors. Each is stored under its own mention's id, so its text outlasts a reload and never lands on another row.
import { storage } from "./account.js";
import { el } from "./dom.js";

// A mention's Reply and Replace editors share an id, and text typed for one must not appear in the other.
const keyOf = (form) => `editor ${form.id} ${form.dataset.post}`;
const fieldsOf = (form) => [...form.querySelectorAll("input, textarea")];
const textsOf = (form) => fieldsOf(form).map((field) => field.value);

function show(form, open) {
  form.hidden = !open;
  form.closest("[data-item]").querySelector(`[data-opens="${form.id}"]`).ariaExpanded = String(open);
}

const storedUnder = (key) => JSON.parse(storage.get(key));
const isTypedIn = (form) => fieldsOf(form).some((field) => field.value !== field.defaultValue);

/** Remembers the version that was on show when the editor opened, so that the server can refuse after a change. */
function store(form) {
  const version = storedUnder(keyOf(form))?.version ?? form.closest("[data-item]").dataset.version;
  storage.set(keyOf(form), JSON.stringify({ texts: textsOf(form), version }));
}

/** What a button or form would send now: the fields of the editor that is open for it, and the version that was seen. */
export function wouldSend(source, item) {
  const path = source.dataset.post;
  const form = [source, ...item.querySelectorAll(".editor")].find((each) => each.matches("form:not([hidden])") && each.dataset.post === path);
  const fields = form ? Object.fromEntries(new FormData(form)) : {};
  if (!item.dataset.version || !/\/(reply|draft|retract)$/.test(path)) return { form, fields };
  const version = (form && storedUnder(keyOf(form))?.version) ?? item.dataset.version;
  return { form, fields: { ...fields, version: Number(version) } };
}

export function hasUnsentText(item) {
  return [...item.querySelectorAll(".editor:not([hidden])")].some(isTypedIn) || item.querySelector(".unsent") !== null;
}

/** Shows a typed reply whose editor has gone, as when a colleague answered first, until the operator discards it. */
function showUnsentText(item) {
  for (const action of ["reply", "retract"]) {
    const [id, path] = [`editor-${item.dataset.id}`, `/api/engagements/${item.dataset.id}/${action}`];
    const key = keyOf({ id, dataset: { post: path } });
    const text = storedUnder(key)?.texts[0].trim();
    if (text === undefined || item.querySelector(`#${id}[data-post="${path}"]`)) continue;
    if (!text || text === item.querySelector(".draft .words")?.textContent) {
      storage.remove(key);
    } else if (!item.querySelector(".unsent")) {
      const discard = el("button", { className: "quiet" }, "Discard");
      const note = el("div", { className: "unsent" }, el("p", { className: "words" }, `This mention changed while you were typing. You wrote: ${text}`), discard);
      discard.addEventListener("click", () => {
        storage.remove(key);
        note.remove();
      });
      item.querySelector(".problem").append(note);
    }
  }
}

export function focusEditor(form) {
  const field = form.elements[0];
  field.focus();
  field.setSelectionRange?.(field.value.length, field.value.length);
}

export function restoreEditors(scope) {
  for (const form of scope.querySelectorAll("form.editor")) {
    const stored = storedUnder(keyOf(form));
    if (!stored) continue;
    fieldsOf(form).forEach((field, place) => (field.value = stored.texts?.[place] ?? field.value));
    show(form, true);
  }
  [scope, ...scope.querySelectorAll("[data-item]")].filter((item) => item.matches?.("[data-item][data-version]")).forEach(showUnsentText);
}

/** Call once the operator has been shown the item as it is now, so that their next send is for what they see. */
export function noteSeen(item) {
  for (const form of item.querySelectorAll(".editor:not([hidden])")) {
    forgetEditor(form);
    store(form);
  }
}

export function forgetEditor(form) {
  storage.remove(keyOf(form));
}

addEventListener("click", ({ target }) => {
  const form = document.getElementById(target.closest("[data-opens]")?.dataset.opens);
  if (!form) return;
  show(form, true);
  store(form);
  focusEditor(form);
});
addEventListener("input", ({ target }) => target.form?.matches(".editor") && store(target.form));
addEventListener("reset", ({ target: form }) => {
  if (!form.matches(".editor")) return;
  const item = form.closest("[data-item]");
  forgetEditor(form);
  show(form, false);
  item.querySelector(".problem")?.replaceChildren();
  item.focus();
});
addEventListener("keydown", (event) => {
  const form = event.target.closest("form.editor");
  if (!form) return;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) form.requestSubmit();
  if (event.key === "Escape" && !isTypedIn(form)) form.reset();
});
