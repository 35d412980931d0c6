// Scout's page: starting and stopping a run, its progress, and the log.
import { post } from "./actions.js";
import { ago, el } from "./dom.js";
import { addCards, clearCards } from "./scout_cards.js";

const [form, start, stop, log] = ["order", "start", "stop", "log"].map((id) => document.getElementById(id));
const show = (id, text) => (document.getElementById(id).textContent = text);
const get = async (path) => (await fetch(path)).json();
const LOG_PAGE = 100;
let logPage = 0;

function showCooldown(seconds) {
  start.disabled = seconds > 0;
  start.textContent = seconds > 0 ? `Start in ${seconds} s` : "Start";
  if (seconds > 0) setTimeout(showCooldown, 1000, seconds - 1);
}

function showQueries(queries) {
  show("queries", queries.length ? `Searches: ${queries.join(" · ")}` : "");
}

async function* lines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const whole = (rest + chunk.value).split("\n");
    rest = whole.pop();
    yield* whole;
  }
}

async function run(order) {
  const response = await fetch("/api/scout/run", { method: "POST", body: JSON.stringify(order) });
  if (!response.ok) {
    const { error, message } = await response.json();
    show("progress", message);
    return error;
  }
  clearCards();
  for await (const line of lines(response.body)) {
    const event = JSON.parse(line);
    show("progress", [event.message, event.triageWarning].filter(Boolean).join(" "));
    show("candidates", `Candidates ${event.candidates}/${order.bucketSize}`);
    show("cool", `Cool ${event.coolCount}/${order.targetCool}`);
    show("cost", `$${event.cost.usd.toFixed(3)} for ${event.cost.postsRead} posts`);
    showQueries(event.queries);
    if (event.stage === "partial") addCards(event.threads, event.others);
  }
}

/** Shows the saved list, because a run that found nothing keeps the previous run's cards. */
async function restore() {
  const { snapshot, cooldownSeconds } = await get("/api/scout/last");
  showCooldown(cooldownSeconds);
  if (!snapshot) return;
  form.agenda.value ||= snapshot.agenda;
  showQueries(snapshot.queries);
  addCards(snapshot.threads);
}

async function showLog() {
  if (!log.open) return;
  const entries = (await get("/api/scout/log")).entries.reverse();
  const page = entries.slice(logPage * LOG_PAGE, (logPage + 1) * LOG_PAGE);
  const line = ({ at, message }) => el("li", {}, el("time", { dateTime: at }, ago(at)), el("span", { className: "words" }, message));
  log.querySelector("ol").replaceChildren(...page.map(line));
  document.getElementById("newer").hidden = logPage === 0;
  document.getElementById("older").hidden = (logPage + 1) * LOG_PAGE >= entries.length;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const filters = { maxThreadChars: Number(form.maxThreadChars.value), dropArticles: Boolean(form.dropArticles.value) };
  const order = { agenda: form.agenda.value, targetCool: Number(form.targetCool.value), bucketSize: Number(form.bucketSize.value), filters };
  [start.disabled, stop.disabled] = [true, false];
  const refusal = await run(order).catch(() => show("progress", "The connection to Lastword was lost."));
  // Stop also ends a run that another browser tab or process started.
  [start.disabled, stop.disabled] = [false, refusal !== "scout_busy"];
  await Promise.allSettled([restore(), showLog()]);
});
stop.addEventListener("click", () => post("/api/scout/stop"));
log.addEventListener("toggle", showLog);
for (const [id, step] of [["newer", -1], ["older", 1]]) {
  document.getElementById(id).addEventListener("click", () => ((logPage += step), showLog()));
}
restore();
