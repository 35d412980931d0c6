import { fetchInAccount } from "./account.js";
import { onSubmit, post } from "./actions.js";
import { toast } from "./toast.js";

const isEdited = (field) => field.value !== field.defaultValue;

/** A waiting post gets only what was changed, with the version that the operator was looking at. */
function send({ action, dataset: { id, version }, elements: { text, at, topic } }, { name: button }) {
  if (button === "drafts") return post(action, { topic: topic.value });
  if (button === "cancel") return post("/api/engagements/reject", { post_ids: [id], versions: { [id]: Number(version) } });
  const time = button === "now" ? "now" : isEdited(at) ? at.value : null;
  return post(action, { at: time, ...((!id || !time || isEdited(text)) && { text: text.value }), ...(id && { version: Number(version) }) });
}

function describe(answer, button) {
  if (button === "drafts") return [`Drafts written: ${answer.items.length}.`, ...answer.declined].join(" ");
  if (button === "cancel") return answer.unchanged.length ? "Not cancelled: the post has changed or gone out." : "Cancelled.";
  return answer.status === "replied" ? "Posted." : answer.explanation;
}

/** Reads the list again. A card with unsaved edits is kept, with its old version, so that nothing typed is lost. */
async function refreshList() {
  const html = await fetchInAccount("/posts").then((response) => response.text(), () => "");
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("waiting");
  if (!fresh) return;
  for (const card of document.querySelectorAll("#waiting form")) {
    if (![...card.querySelectorAll("textarea, input")].some(isEdited)) continue;
    const same = fresh.querySelector(`#${card.id}`);
    if (same) same.replaceWith(card);
    else fresh.prepend(card);
  }
  document.getElementById("waiting").replaceWith(fresh);
}

onSubmit("[data-posts]", send, async (answer, form, button) => {
  if (answer.ok) form.reset();
  await refreshList();
  const problem = document.getElementById(form.id)?.querySelector(".problem");
  const advice = answer.error === "changed" && form.isConnected ? " Copy your text, and reload the page." : "";
  problem?.replaceChildren(answer.ok ? "" : answer.message + advice);
  if (answer.ok || !problem) toast(answer.ok ? describe(answer, button.name) : answer.message, { lasting: true });
});
