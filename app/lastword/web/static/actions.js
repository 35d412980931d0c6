// Buttons and forms that call the JSON API. Text is only ever set as text.
import { asAccount, fetchInAccount } from "./account.js";
import { el } from "./dom.js";
import { forgetEditor, noteSeen, restoreEditors, wouldSend } from "./editors.js";
import { justMoved, refresh } from "./live.js";
import { clearToast, toast } from "./toast.js";

const DECISIONS = {
  reject: { done: "rejected", undo: "unreject" },
  review: { done: "marked reviewed", undo: "unreview" },
  unreject: { done: "brought back" },
  unreview: { done: "brought back" },
};

/** Resolves to {ok, refused, ...answer}. A failure always has a message, and `refused` means that nothing was done. */
export async function post(path, body = {}) {
  try {
    const headers = { "content-type": "application/json" };
    const response = await fetchInAccount(path, { method: "POST", headers, body: JSON.stringify(body) });
    const message = `Lastword answered HTTP ${response.status}.`;
    const answer = await response.json().catch(() => ({ message }));
    return { ...answer, ok: response.ok, refused: response.status >= 400 && response.status < 500 };
  } catch {
    return { ok: false, message: "Lastword did not answer. Check whether it went through before trying again." };
  }
}

/** A form that matches is busy while `send` runs, and is not sent again meanwhile. `show` then gets the result. */
export function onSubmit(selector, send, show) {
  addEventListener("submit", async (event) => {
    const { target: form, submitter: button } = event;
    if (!form.matches(selector)) return;
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    const result = await send(form, button);
    form.ariaBusy = null;
    await show(result, form, button);
  });
}

/** Returns false if an action on one of these is already under way. */
function begin(items) {
  if (items.some((item) => item.ariaBusy)) return false;
  clearToast();
  for (const item of items) {
    item.ariaBusy = "true";
    item.querySelector(".problem")?.replaceChildren();
  }
  return true;
}

/** The item may have been replaced while the action ran, so it is looked up again. */
function showProblem(item, ...message) {
  const problem = document.getElementById(item.id)?.querySelector(".problem");
  if (problem) problem.replaceChildren(...message);
  else toast(message[0], { lasting: true });
}

async function act(source) {
  const item = source.closest("[data-item]") ?? source;
  if (!begin([item])) return;
  const path = source.dataset.post;
  const { form: editor, fields } = wouldSend(source, item);
  const body = { ...JSON.parse(source.dataset.body ?? "{}"), ...fields };
  const answer = await post(path, body);
  if (editor && answer.ok) forgetEditor(editor);
  const ids = item.dataset.id ? [item.dataset.id] : [];
  await refresh({ ids, refused: answer.ok ? [] : ids, all: answer.ok && "reorders" in source.dataset });
  item.ariaBusy = null;
  // The row has left the list by now, so the offer to keep a typed reply leads to the mention's own page.
  if (answer.ok && body.text && answer.missing_fact && answer.status === "replied" && !answer.retracting && item.matches(".row")) {
    const link = el("a", { href: `/engagements/${answer.post_id}#decision` }, "Keep your reply as a fact");
    return toast(el("span", {}, "Sent. ", link), { lasting: true });
  }
  if (answer.ok) return toast(describeSuccess(source, answer), { lasting: answer.status === "posting" || ("unsent" in source.dataset && answer.status !== "replied") || answer.retracting || answer.unchanged?.length > 0 });

  const unposted = answer.refused && path.endsWith("/reply") && answer.error !== "dry_run";
  const message = [(unposted ? "Nothing was posted. " : "") + answer.message];
  if (answer.error === "thread_cap") message.push(overrideButton(path));
  showProblem(item, ...message);
  const shown = document.getElementById(item.id);
  if (!shown?.dataset.version) return;
  restoreEditors(shown);
  if (["changed", "x_refused", "duplicate"].includes(answer.error)) noteSeen(shown);
}

function describeSuccess(source, answer) {
  if (answer.retracting) return "Not deleted yet. Lastword will keep trying.";
  if (answer.summary) return answer.summary;
  if (source.dataset.done) return source.dataset.done.replace("{held}", answer.held);
  return answer.status === "replied" ? "Sent." : `${source.dataset.unsent ?? "Not sent yet."} ${answer.explanation}`;
}

function overrideButton(path) {
  const button = el("button", {}, `Send anyway${asAccount}`);
  Object.assign(button.dataset, { post: path, body: JSON.stringify({ override_cap: true }) });
  return button;
}

/** Rejects, marks reviewed or undoes. Each choice is an [item, action]. An item that has changed is left alone. */
export async function decide(choices) {
  const items = choices.map(([item]) => item);
  if (!items.length || !begin(items)) return;
  const [said, undo, left] = [[], [], []];
  for (const action of new Set(choices.map(([, action]) => action))) {
    const group = choices.filter((choice) => choice[1] === action).map(([item]) => item);
    // An undo names no version, because the decision that it undoes has changed it.
    const seen = DECISIONS[action].undo ? group : [];
    const versions = Object.fromEntries(seen.map(({ dataset }) => [dataset.id, Number(dataset.version)]));
    const answer = await post(`/api/engagements/${action}`, { post_ids: group.map((item) => item.dataset.id), versions });
    const changed = group.filter((item) => answer.changed?.includes(item.dataset.id));
    const why = answer.message ?? `This was not ${DECISIONS[action].done}, because it has changed. Look at it again.`;
    left.push(...group.filter((item) => !changed.includes(item)).map((item) => [item, why]));
    if (changed.length) said.push(`${changed.length} ${DECISIONS[action].done}.`);
    if (DECISIONS[action].undo) undo.push(...changed.map((item) => [item, DECISIONS[action].undo]));
  }
  await refresh({ ids: items.map((item) => item.dataset.id), refused: left.map(([item]) => item.dataset.id) });
  items.forEach((item) => (item.ariaBusy = null));
  if (left.length) said.push(`${left.length} left as ${left.length > 1 ? "they were" : "it was"}.`);
  toast(said.join(" "), { lasting: left.length > 0, undo: undo.length ? () => decide(undo) : undefined });
  left.forEach(([item, why]) => showProblem(item, why));
}

// The server counts, so that there is one implementation of X's rules.
async function count({ target: field }) {
  if (!field.matches?.("[data-counted]")) return;
  const text = field.value;
  const { ok, length, limit } = await post("/api/length", { text });
  if (!ok || field.value !== text) return;
  const output = field.form.querySelector(".count");
  output.value = `${length} / ${limit}`;
  output.classList.toggle("over", length > limit);
}

/** The key pressed, unless it was typed into a field or is part of a chord. */
export function shortcut(event) {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  return typing || event.ctrlKey || event.metaKey || event.altKey ? null : event.key;
}

addEventListener("click", ({ target, detail }) => {
  const [button, item] = [target.closest("button"), target.closest("[data-item]")];
  // The second half of a double click must not approve whichever draft comes next.
  if (!button || detail > 1 || (item && justMoved(item))) return;
  if (button.dataset.post) act(button);
  if (button.dataset.decide) decide([[item, button.dataset.decide]]);
});
addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  act(form);
});
addEventListener("input", count);
addEventListener("focusin", count);
addEventListener("keydown", (event) => {
  const key = shortcut(event);
  // A key held down must not approve row after row.
  if (event.repeat || event.defaultPrevented || !/^[a-z]$/.test(key ?? "")) return;
  if (key === "u") return document.getElementById("undo")?.click();
  if (key === "n") return document.querySelector("#news:not([hidden])")?.click();
  const item = event.target.closest("[data-item]") ?? document.getElementById("decision");
  const control = item?.querySelector(".editor:not([hidden])") ? null : item?.querySelector(`[data-key=${key}]`);
  if (control) event.preventDefault();
  control?.click();
});
