// A decided lesson stays where it is, so that the next press cannot land on one that has moved up.
import { fetchInAccount } from "./account.js";
import { onSubmit, post } from "./actions.js";

async function showAsStored(...ids) {
  const fresh = new DOMParser().parseFromString(await (await fetchInAccount("/lessons")).text(), "text/html");
  for (const id of ids) document.getElementById(id).replaceWith(fresh.getElementById(id));
}

/** New proposals take the place of the undecided ones, so none is asked for while one of those is being rewritten. */
async function propose(path) {
  const open = [...document.querySelectorAll("#proposed textarea:enabled")];
  if (open.some((box) => box.value !== box.defaultValue)) {
    return { ok: false, message: "Accept or drop the lesson that you have rewritten first. New proposals would replace it." };
  }
  for (const box of open) box.readOnly = true;
  const answer = await post(path);
  for (const box of open) box.readOnly = false;
  return answer;
}

const accepts = (button) => button.getAttribute("formaction").endsWith("/accept");

function send(form, button) {
  const path = button.getAttribute("formaction");
  return form.id === "propose" ? propose(path) : post(path, accepts(button) ? { text: form.elements.text.value } : {});
}

onSubmit(".lesson", send, async (answer, form, button) => {
  const result = form.querySelector(".result");
  form.querySelector(".problem").textContent = answer.ok ? "" : answer.message;
  if (!answer.ok) return;
  if (form.id === "propose") {
    result.textContent = answer.proposed.length ? `${answer.proposed.length} proposed.` : "Your corrections suggest no new rule.";
    return showAsStored("proposed");
  }
  result.textContent = button.dataset.result;
  form.classList.add("decided");
  for (const control of form.elements) control.disabled = true;
  await showAsStored("accepted-count", ...(accepts(button) ? ["accepted"] : []));
});
