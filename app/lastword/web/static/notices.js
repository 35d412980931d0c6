import { onSubmit, post } from "./actions.js";

/** An open notice gets only what was changed, so that extending it cannot undo a colleague's edit. */
function bodyOf({ id, elements: { text, hours, serious } }) {
  return {
    ...(text.value !== text.defaultValue && { text: text.value }),
    ...(hours.value && { hours: hours.valueAsNumber }),
    ...((id === "new" || serious.checked !== serious.defaultChecked) && { serious: serious.checked }),
  };
}

const send = (form, button) => (button.name === "end" ? post(button.formAction) : post(form.action, bodyOf(form)));

onSubmit(".notice", send, (answer, form) => {
  if (answer.ok) {
    // The form stays busy until the page has reloaded, so that a second press cannot open a second notice.
    form.ariaBusy = "true";
    return location.assign(location.pathname);
  }
  form.querySelector(".problem").textContent = answer.message;
});
