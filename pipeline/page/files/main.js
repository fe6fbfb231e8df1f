// Asks the run for its pictures and its state, and for the flags of what has been drawn.
// A tab that is hidden asks for nothing, so then nothing is drawn or encoded.
import { byId, html, post, redraw, setText, urlOf } from "./dom.js";
import { edit } from "./editor.js";
import { Drawing, showList } from "./shapes.js";
import { showCounts, showEvents, showInputs, showPlayback } from "./status.js";

const POLL_MS = 400;
const PICTURE_MS = 30; // So a camera of 60 frames a second costs no more than one of 30.
const COPIED_MS = 1500;

const canvas = byId("picture");
const drawings = [];
let chosen = 0; // The input that is shown,
let details; // and what its run last said.
let views; // The names of those that are on.
let order = new AbortController(); // Of the picture that is on its way.
let serial = 0; // Of the one that is shown.
let described; // The drawing that the flags are for.

const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
const drawing = () => (drawings[chosen] ??= new Drawing(showDrawing));

async function getJson(path) {
  const response = await fetch(urlOf(path));
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

// ---- The picture ----

function orderAnew() {
  order.abort();
  order = new AbortController();
  serial = 0;
}

// False if none came.
async function showPicture() {
  const { signal } = order;
  const view = details.setup.views.filter((name) => views.has(name));
  const query = new URLSearchParams({ view, after: serial });
  const response = await fetch(urlOf(`inputs/${chosen}/picture?${query}`), { signal });
  if (response.status !== 200) return false;
  const bitmap = await createImageBitmap(await response.blob());
  if (!signal.aborted) {
    serial = response.headers.get("Picture-Serial");
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
    canvas.getContext("2d").drawImage(bitmap, 0, 0);
  }
  bitmap.close();
  return true;
}

async function showPictures() {
  for (;;) {
    const began = performance.now();
    const isWanted = !document.hidden && details?.setup;
    const goesOn = isWanted && (await showPicture().catch((error) => error.name === "AbortError"));
    await sleep(goesOn ? began + PICTURE_MS - performance.now() : POLL_MS / 4);
  }
}

function showViews() {
  const chip = (name) => html("button", { "data-key": name, "aria-pressed": views.has(name) }, name);
  redraw(byId("views"), (details?.setup?.views ?? []).map(chip));
}

// ---- What has been drawn ----

async function showTexts() {
  const asked = JSON.stringify([chosen, drawing().shapes]);
  if (asked === described) return;
  described = asked;
  const texts = await post(`inputs/${chosen}/drawing`, drawing().shapes)
    .then((response) => response.json())
    .catch(() => null);
  if (asked !== described) return;
  if (!texts) described = undefined; // To be asked again.
  const { flags = "", yaml = "", problem } = texts ?? { problem: "The flags need a running kinegate." };
  byId("flags").value = flags;
  byId("yaml").value = yaml;
  byId("problem").hidden = !problem;
  setText(byId("problem"), problem ? problem[0].toUpperCase() + problem.slice(1) : "");
  for (const button of document.querySelectorAll("[data-copy]"))
    button.disabled = !byId(button.dataset.copy).value;
}

function showDrawing() {
  edit(drawing(), details?.setup, details?.counts);
  showList(drawing());
  byId("reset").disabled = byId("changed").hidden = !drawing().isChanged;
  showTexts();
}

// The clipboard's own interface is only there on loopback and over TLS.
async function copy({ target: button }) {
  const area = byId(button.dataset.copy);
  area.select();
  if (navigator.clipboard) await navigator.clipboard.writeText(area.value);
  else document.execCommand("copy");
  button.dataset.title ??= button.textContent;
  button.textContent = "Copied";
  await sleep(COPIED_MS);
  button.textContent = button.dataset.title;
}

// ---- The run ----

async function showRun() {
  const inputs = await getJson("inputs");
  if (chosen >= inputs.length) chooseInput(0);
  const asked = chosen;
  const answer = await getJson(`inputs/${asked}`);
  if (asked !== chosen) return;
  details = answer;
  const { setup, counts, events } = details;
  const input = inputs[chosen];
  document.title = `${input.name} · kinegate`;
  if (setup) {
    views ??= new Set(setup.view);
    drawing().takeOwn(setup.shapes);
  }
  if (setup?.width) byId("screen").style.setProperty("--aspect", setup.aspect);
  showInputs(inputs, chosen);
  showPlayback(input, setup);
  showViews();
  showCounts(counts);
  showEvents(events, chosen, input.live);
  showDrawing();
}

// A run that comes back may be another, with serials of its own.
async function refresh() {
  const isOnline = await showRun().then(() => true, (error) => console.warn(error));
  byId("offline").hidden = isOnline;
  if (!isOnline) serial = 0;
}

async function followRun() {
  for (;;) {
    if (!document.hidden) await refresh();
    await sleep(POLL_MS);
  }
}

function chooseInput(index) {
  [chosen, details] = [index, undefined];
  canvas.width = 0;
  orderAnew();
  showDrawing();
}

function onKeyedClick(id, act) {
  byId(id).addEventListener("click", ({ target }) => target.dataset.key && act(target.dataset.key));
}

const command = (name) => post(`inputs/${chosen}/${name}`).then(refresh, refresh);

onKeyedClick("inputs", (index) => {
  chooseInput(Number(index));
  refresh();
});
onKeyedClick("views", (name) => {
  if (!views.delete(name)) views.add(name);
  showViews();
  orderAnew();
});
byId("play").addEventListener("click", ({ target }) => command(target.dataset.command));
byId("close").addEventListener("click", () => command("close"));
byId("reset").addEventListener("click", () => drawing().reset());
for (const button of document.querySelectorAll("[data-copy]")) button.addEventListener("click", copy);

followRun();
showPictures();
