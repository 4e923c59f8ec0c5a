// Shows the pictures of one case as large as they fit, with one zoom for all, and compares them with the keeper.

import { loadImage, sizeFor } from "./api.js";
import { button, byId, element } from "./dom.js";
import { aspectOf, frameOf, paint } from "./paint.js";

const BLINK_MS = 450;
const MOST_ZOOM = 32;
const DENSE = 6; // tiles, above which captions are short

const root = byId("tiles");
const lens = { zoom: 1, x: 0.5, y: 0.5, boxes: true };
let tiles = [];
let columns = 1;
let blinked = false;

export const stage = { keeper: 0, selected: 0, comparison: "", enlarged: false };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// Resolves once every picture is painted.
export async function present(shown, queue, cycle) {
  const size = sizeFor(shown.pictures.length);
  const images = await Promise.all(shown.pictures.map((picture) => loadImage(picture.id, size)));
  tiles = shown.pictures.map((picture, position) => makeTile(picture, images[position], position, cycle));
  Object.assign(lens, { zoom: 1, x: 0.5, y: 0.5 });
  Object.assign(stage, { queue, keeper: shown.keeper, enlarged: false });
  stage.selected = queue.compares ? Number(shown.keeper === 0) : 0;
  root.replaceChildren(...tiles.map((tile) => tile.figure));
  refresh();
}

export function presentNothing(...children) {
  tiles = [];
  root.style.gridTemplateColumns = "1fr";
  root.replaceChildren(element("div", { className: "empty" }, ...children));
}

export function refresh() {
  if (!tiles.length) return;
  tiles.forEach(({ figure, badge, picture }, position) => {
    const isKeeper = stage.queue.hasKeeper && position === stage.keeper && picture.word === "keep";
    badge.textContent = isKeeper ? "keeper" : picture.word;
    figure.dataset.word = picture.word;
    figure.classList.toggle("selected", position === stage.selected);
    figure.hidden = stage.enlarged && position !== stage.selected && !(stage.queue.compares && position === stage.keeper);
  });
  arrange(tiles.filter((tile) => !tile.figure.hidden));
  repaint();
}

export function moveSelection(across, down) {
  stage.selected = clamp(stage.selected + across + down * columns, 0, tiles.length - 1);
  refresh();
  if (stage.enlarged) sharpen("large");
}

export function toggleEnlarged() {
  stage.enlarged = !stage.enlarged;
  refresh();
  sharpen("large");
}

export function toggleComparison(comparison) {
  stage.comparison = stage.comparison === comparison ? "" : comparison;
  repaint();
}

export function toggleBoxes() {
  lens.boxes = !lens.boxes;
  repaint();
}

// `offset` is from the middle of the view to the point that stays put, as a share of the picture.
export function zoomBy(factor, offset = { x: 0, y: 0 }) {
  const before = lens.zoom;
  lens.zoom = clamp(before * factor, 1, MOST_ZOOM);
  pan(offset.x * (1 - before / lens.zoom), offset.y * (1 - before / lens.zoom));
  if (lens.zoom > 1) sharpen(stage.enlarged || tiles.length <= DENSE ? "full" : "large");
}

function pan(x, y) {
  const margin = 0.5 / lens.zoom;
  lens.x = clamp(lens.x + x, margin, 1 - margin);
  lens.y = clamp(lens.y + y, margin, 1 - margin);
  repaint();
}

async function sharpen(size) {
  for (const tile of tiles.filter((tile) => !tile.figure.hidden)) {
    const image = await loadImage(tile.picture.id, size);
    if (image?.width > (tile.image?.width ?? 0)) {
      tile.image = image;
      repaint();
    }
  }
}

function arrange(visible) {
  const aspect = aspectOf(visible[0].picture);
  root.dataset.captions = visible.length <= DENSE ? "full" : stage.queue.compares ? "short" : "least";
  const caption = visible[0].figure.lastChild.offsetHeight;
  const pictureWidth = (n) =>
    Math.min(root.clientWidth / n, (root.clientHeight / Math.ceil(visible.length / n) - caption) * aspect);
  columns = visible.map((_, n) => n + 1).reduce((best, n) => (pictureWidth(n) > pictureWidth(best) ? n : best));
  root.style.gridTemplateColumns = `repeat(${columns}, minmax(0, 1fr))`;
}

function repaint() {
  const keeper = tiles[stage.keeper];
  for (const tile of tiles) {
    const comparison = stage.queue.compares && tile !== keeper ? stage.comparison : "";
    const shown = comparison === "blink" && blinked ? keeper : tile;
    tile.figure.dataset.showing = shown === tile ? comparison : `image ${stage.keeper + 1}`;
    paint(tile.canvas, shown, lens, comparison === "difference" ? keeper : null);
  }
}

function makeTile(picture, image, position, cycle) {
  const canvas = element("canvas", { role: "img", ariaLabel: picture.name });
  const badge = button({ className: "badge", title: "Change this image's verdict", onclick: cycle });
  const facts = [
    `${picture.width} × ${picture.height}`,
    `sharpness ${Math.round(picture.sharpness)}`,
    picture.distance !== null && `distance ${picture.distance}`,
    picture.similarity !== null && `similarity ${picture.similarity.toFixed(3)}`,
  ].filter(Boolean).join(" · ");
  const warning = image ? picture.warning : "It cannot be read. Has its source changed?";
  const caption = element(
    "figcaption",
    { title: [picture.name, facts, picture.note, warning].filter(Boolean).join("\n") },
    element("p", { className: "verdict" }, element("kbd", {}, `${position + 1}`), badge, picture.labels),
    element("p", { className: "facts" }, facts),
    element("p", { className: "name" }, withoutFolders(picture.name)),
    element("p", { className: "remarks" }, warning && element("strong", {}, warning), picture.note),
  );
  const figure = element("figure", {}, canvas, caption);
  figure.onpointerdown = () => moveSelection(position - stage.selected, 0);
  canvas.ondblclick = toggleEnlarged;
  followPointer(canvas, picture);
  return { picture, image, figure, canvas, badge };
}

// The source and the file say most, and the tooltip has the rest.
function withoutFolders(name) {
  const steps = name.split("/");
  return steps.length > 2 ? `${steps[0]}/…/${steps.at(-1)}` : name;
}

function followPointer(canvas, picture) {
  const asShare = (x, y) => {
    const { width, height } = frameOf(canvas, picture, lens);
    return { x: (x * devicePixelRatio) / width, y: (y * devicePixelRatio) / height };
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const offset = asShare(event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2);
    zoomBy(2 ** (-event.deltaY / 300), offset);
  };
  canvas.onpointermove = (event) => {
    const { x, y } = asShare(-event.movementX, -event.movementY);
    if (event.buttons === 1) pan(x, y);
  };
}

new ResizeObserver(refresh).observe(root);
setInterval(() => {
  blinked = !blinked;
  if (stage.comparison === "blink") repaint();
}, BLINK_MS);
