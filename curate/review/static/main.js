// Connects keys and buttons to commands, and draws the page around the pictures.

import { commands } from "./commands.js";
import { isAsking } from "./dialog.js";
import { button, byId, element } from "./dom.js";
import { openQueue, review, start } from "./review.js";

const number = (value) => value.toLocaleString("en");

// One at a time, and keys pressed meanwhile are ignored: no verdict may reach a case that was not seen.
async function perform(run) {
  if (document.body.ariaBusy) return;
  document.body.ariaBusy = "true";
  const before = review.view;
  try {
    await run();
    if (review.view !== before) drawSurroundings(review);
  } catch (error) {
    say(error.message, "error");
  } finally {
    document.body.ariaBusy = null;
  }
}

function say(text, className = "") {
  Object.assign(byId("message"), { textContent: text, title: text, className });
}

function drawSurroundings({ view, queue }) {
  document.title = `Review ${view.project}`;
  say(view.message);
  byId("queues").replaceChildren(...view.queues.map((each) => tab(each, each === queue)));
  byId("title").textContent = view.case?.title ?? queue.title;
  byId("question").textContent = view.case ? queue.question : "";
  byId("count").textContent = `${number(queue.answered)} of ${number(queue.answered + queue.open)} answered`;
  Object.assign(byId("progress"), { max: queue.answered + queue.open || 1, value: queue.answered });
  const rows = commands().map((row) => element("div", {}, ...row.filter(({ label }) => label).map(commandButton)));
  byId("keys").replaceChildren(...rows);
}

function tab(queue, isCurrent) {
  const count = element("span", {}, queue.open === null ? "?" : number(queue.open));
  return button({ ariaCurrent: String(isCurrent), onclick: () => perform(() => openQueue(queue)) }, queue.title, count);
}

function commandButton({ key, shown, label, run }) {
  const cap = element("kbd", {}, shown ?? key[0].toUpperCase() + key.slice(1));
  return button({ className: key === "Enter" ? "primary" : "", onclick: () => perform(run) }, cap, label);
}

// By Shift alone, so that Caps Lock changes nothing.
function keyOf({ key, shiftKey }) {
  if (key.length > 1) return key;
  return shiftKey ? key.toUpperCase() : key.toLowerCase();
}

document.addEventListener("keydown", (event) => {
  const key = keyOf(event);
  const isBrowsers = (event.ctrlKey || event.metaKey || event.altKey) && key !== "z";
  const pressesButton = event.target.matches("button") && [" ", "Enter"].includes(key);
  if (!review.view || isAsking() || isBrowsers || pressesButton) return;
  const command = commands().flat().find((each) => each.key === key);
  if (!command) return;
  event.preventDefault();
  if (command.repeats || !event.repeat) perform(command.run);
});

perform(start);
