// The state of the review, and what a person can do to it.

import { imageAddress, loadImage, sizeFor, step } from "./api.js";
import { ask } from "./dialog.js";
import { element } from "./dom.js";
import { present, presentNothing, refresh, stage } from "./stage.js";

export const review = { view: null, queue: null };

const here = () => ({ queue: review.view?.queue, position: review.view?.position });
const pictures = () => review.view.case.pictures;

// Takes a step on the server, and shows where it leads.
async function go(name, query = {}) {
  const view = await step(name, { ...here(), ...query });
  const queue = view.queues.find((each) => each.name === view.queue);
  if (view.case) await present(view.case, queue, cycleVerdict);
  else presentNothing(...whatNext(view));
  Object.assign(review, { view, queue });
  for (const ids of view.ahead) for (const id of ids) loadImage(id, sizeFor(ids.length));
}

function whatNext(view) {
  const next = unfinishedQueue(view);
  const advice = next ? `Press Enter for the next queue: ${next.title}.` : "Press Ctrl-C in the terminal, then run: curate split";
  return [element("h2", {}, next ? "Nothing is left in this queue" : "All done"), element("p", {}, advice)];
}

const unfinishedQueue = (view) => view.queues.find((queue) => queue.open !== 0);

export const start = () => go("show");
export const openQueue = (queue) => go("show", { queue: queue.name, position: 0 });
export const skip = (cases) => go("show", { position: review.view.position + cases });
export const chooseKeeper = (keeper) => keeper < pictures().length && go("show", { keeper });
export const undo = () => go("undo");

export function turnQueue(by) {
  const { queues } = review.view;
  return openQueue(queues.at((queues.indexOf(review.queue) + by) % queues.length));
}

export function carryOn() {
  const next = unfinishedQueue(review.view);
  return next && openQueue(next);
}

// With a word, every picture gets it. Without, each gets the one that it shows.
export const answer = (word) =>
  go("answer", { case: review.view.case.id, words: pictures().map((picture) => word ?? picture.word) });

export function cycleVerdict() {
  const picture = pictures()[stage.selected];
  const { words } = review.queue;
  picture.word = words[(words.indexOf(picture.word) + 1) % words.length];
  refresh();
}

export async function settleInBulk() {
  const { offers } = await step("list_offers", here());
  if (!offers.length) throw new Error("None of these cases is clear enough to settle in bulk.");
  const choices = offers.map((value, position) =>
    element("label", {}, element("input", { type: "radio", name: "offer", value, checked: !position }), value),
  );
  const form = await ask("Settle many at once", "Settle", ...choices, element("p", {}, "One undo takes it all back."));
  if (form) await go("take_offer", { offer: form.get("offer") });
}

export async function excludeGroup() {
  const image = pictures()[stage.selected].id;
  const { size, sources, sample } = await step("show_group", { ...here(), image });
  const sheet = sample.map((id) => element("img", { src: imageAddress(id, "small"), alt: "" }));
  const details = [element("p", {}, sources), element("div", { className: "sheet" }, ...sheet)];
  if (await ask("Exclude this whole group?", `Exclude ${size}`, ...details)) await go("exclude_group", { image });
}
