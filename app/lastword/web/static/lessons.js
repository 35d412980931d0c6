// A decided lesson stays where it is, so that the next press cannot land on one that has moved up.
import { post } from "./actions.js";

async function showAsStored(...ids) {
  const fresh = new DOMParser().parseFromString(await (await fetch("/lessons")).text(), "text/html");
  for (const id of ids) document.getElementById(id).replaceWith(fresh.getElementById(id));
}

addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (!form.matches(".lesson")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const path = button.getAttribute("formaction");
  const accepting = path.endsWith("/accept");
  const result = form.querySelector(".result");
  form.ariaBusy = "true";
  const answer = await post(path, accepting ? { text: form.elements.text.value } : {});
  form.ariaBusy = null;
  form.querySelector(".problem").textContent = answer.ok ? "" : answer.message;
  if (!answer.ok) return;
  if (form.id === "propose") {
    if (answer.proposed.length || document.querySelector(".lesson textarea:enabled")) location.reload();
    else result.textContent = "Your corrections suggest no new rule.";
    return;
  }
  result.textContent = button.dataset.result;
  form.classList.add("decided");
  for (const control of form.elements) control.disabled = true;
  await showAsStored("accepted-count", ...(accepting ? ["accepted"] : []));
});
