// Scout's page: starting and stopping a run, its progress, and the log.
import { fetchInAccount } from "./account.js";
import { post } from "./actions.js";
import { ago, el } from "./dom.js";
import { addCards, addDimmedCards, changes, clearDimmedCards, showLists } from "./scout_cards.js";

const [form, start, stop, log] = ["order", "start", "stop", "log"].map((id) => document.getElementById(id));
const show = (id, text) => (document.getElementById(id).textContent = text);
const LOG_PAGE = 100;
let logPage = 0;
let streaming = false;
let latestCheck = 0;
let nextCheck;

/** Resolves to null if Lastword does not answer, which the page's banner reports. */
async function get(path) {
  const response = await fetchInAccount(path).catch(() => null);
  return response?.ok ? response.json().catch(() => null) : null;
}

function showButtons(running, cooldownSeconds = 0) {
  [start.disabled, stop.disabled] = [running || cooldownSeconds > 0, !running];
  start.textContent = !running && cooldownSeconds ? `Start in ${cooldownSeconds} s` : "Start";
}

function showRun({ message, triageWarning, stopReason, candidates, bucketSize, coolCount, targetCool, cost, queries }) {
  const words = [message, triageWarning].filter(Boolean).join(" ");
  const progress = document.getElementById("progress");
  // Setting the same words again would make a screen reader repeat them.
  if (progress.textContent !== words) progress.textContent = words;
  progress.classList.toggle("fault", ["terminal_error", "rate_limited"].includes(stopReason));
  show("candidates", stopReason ? "" : `Candidates ${candidates}/${bucketSize}`);
  show("cool", coolCount > targetCool ? `Cool ${coolCount} (${targetCool} wanted)` : `Cool ${coolCount}/${targetCool}`);
  show("cost", `$${cost.usd.toFixed(3)} for ${cost.postsRead} ${cost.postsRead === 1 ? "post" : "posts"}`);
  show("queries", queries.length && !(stopReason && coolCount) ? `Searches: ${queries.join(" · ")}` : "");
}

/** Shows what the server knows, since a run may belong to another tab or process, or have ended before a reload. */
async function check() {
  clearTimeout(nextCheck);
  if (streaming) return;
  const [turn, changesBefore] = [++latestCheck, changes];
  const status = document.hidden && turn > 1 ? null : await get("/api/scout/status");
  if (turn !== latestCheck || streaming) return;
  nextCheck = setTimeout(check, status?.running || status?.cooldownSeconds ? 1000 : 4000);
  if (!status) return;
  if (turn === 1) form.agenda.value ||= (status.run ?? status.lists[0])?.agenda ?? "";
  showButtons(status.running, status.cooldownSeconds);
  if (status.run) showRun(status.run);
  if (changes === changesBefore) showLists(status.lists);
  showLog();
}

async function* lines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const whole = (rest + chunk.value).split("\n");
    rest = whole.pop();
    yield* whole;
  }
}

/** Resolves to why the run could not start, unless the buttons are about to show that. */
async function run(order) {
  const response = await fetchInAccount("/api/scout/run", { method: "POST", body: JSON.stringify(order) });
  if (!response.ok) return response.status === 429 ? "" : (await response.json()).message;
  clearDimmedCards();
  for await (const line of lines(response.body)) {
    const event = JSON.parse(line);
    showRun(event);
    if (event.stage !== "partial") continue;
    addCards(event);
    addDimmedCards(event.others, event.agenda);
  }
  return "";
}

async function showLog() {
  const entries = log.open && (await get("/api/scout/log"))?.entries.reverse();
  if (!entries) return;
  const page = entries.slice(logPage * LOG_PAGE, (logPage + 1) * LOG_PAGE);
  const line = ({ at, message }) => el("li", {}, el("time", { dateTime: at }, ago(at)), el("span", { className: "words" }, message));
  const [shown, fresh] = [log.querySelector("ol"), el("ol", {}, ...page.map(line))];
  if (shown.textContent !== fresh.textContent) shown.replaceChildren(...fresh.children);
  document.getElementById("newer").hidden = logPage === 0;
  document.getElementById("older").hidden = (logPage + 1) * LOG_PAGE >= entries.length;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (streaming) return;
  const filters = { maxThreadChars: Number(form.maxThreadChars.value), dropArticles: Boolean(form.dropArticles.value) };
  const order = { agenda: form.agenda.value, targetCool: Number(form.targetCool.value), bucketSize: Number(form.bucketSize.value), filters };
  streaming = true;
  showButtons(true);
  show("problem", "");
  const problem = await run(order).catch(() => "The connection to Lastword was lost. Start again when it is back.");
  streaming = false;
  show("problem", problem);
  if (problem) showButtons(false);
  check();
});
// A browser cannot point at a wrong field while the settings are folded away.
form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), { capture: true });
stop.addEventListener("click", async () => {
  show("progress", "Stopping.");
  const answer = await post("/api/scout/stop");
  show("problem", answer.ok ? "" : answer.message);
  check();
});
log.addEventListener("toggle", showLog);
for (const [id, step] of [["newer", -1], ["older", 1]]) {
  document.getElementById(id).addEventListener("click", () => ((logPage += step), showLog()));
}
document.addEventListener("visibilitychange", check);
check();
