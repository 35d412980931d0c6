import { fetchInAccount } from "./account.js";
import { onSubmit, post } from "./actions.js";
import { refresh } from "./live.js";

const { agree } = document.forms;
let offered;

async function upload({ elements: { file } }) {
  const [chosen] = file.files;
  const response = await fetchInAccount(`/api/rehearsal/file?${new URLSearchParams({ name: chosen.name })}`, { method: "POST", body: chosen });
  return { ...(await response.json()), ok: response.ok };
}

async function price(form, button) {
  const continuing = button.name === "continuing";
  const answer = await post("/api/rehearsal/estimate", { continuing });
  offered = { continuing, max_usd: answer.max_usd };
  agree.querySelector("p").textContent = answer.summary;
  return answer;
}

const FORMS = {
  upload,
  price,
  read: ({ elements: { days } }, button) => post("/api/rehearsal/read", { days: days.valueAsNumber, fresh: button.name === "fresh" }),
  agree: () => post("/api/rehearsal/start", offered),
};

const send = (form, button) => FORMS[form.name](form, button).catch(() => ({ message: "The file did not arrive. Check its size, and try again." }));

onSubmit("[name=upload], [name=price], [name=read], [name=agree]", send, async (answer, form) => {
  form.querySelector(".problem").textContent = answer.ok ? "" : answer.message;
  if (!answer.ok) return;
  agree.hidden = form.name !== "price";
  document.getElementById("choose").open = false;
  if (agree.hidden) await refresh();
  else agree.querySelector("button").focus();
});
