// Paints a picture and its boxes on a canvas.

const COLOURS = { fire: "#ffe14d", smoke: "#4dd8ff" };
const OTHER_CLASS = "#ff7ad9";
const AMPLIFICATION = 2; // doublings of a difference

export function aspectOf({ width, height, orientation }) {
  return orientation & 4 ? height / width : width / height;
}

// Where the picture lies on the canvas. `lens` has the zoom, and the point of the picture that is in the middle.
export function frameOf(canvas, picture, lens) {
  const aspect = aspectOf(picture);
  const width = Math.min(canvas.width, canvas.height * aspect) * lens.zoom;
  const height = width / aspect;
  return { left: canvas.width / 2 - lens.x * width, top: canvas.height / 2 - lens.y * height, width, height };
}

export function paint(canvas, { picture, image }, lens, subtracted) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  if (!image || !canvas.width || !canvas.height) return;
  const context = canvas.getContext("2d");
  const frame = frameOf(canvas, picture, lens);
  paintImage(context, frame, image, picture.orientation);
  if (subtracted?.image) {
    context.globalCompositeOperation = "difference";
    paintImage(context, frame, subtracted.image, subtracted.picture.orientation);
    context.globalCompositeOperation = "lighter";
    for (let n = 0; n < AMPLIFICATION; n++) context.drawImage(canvas, 0, 0);
    context.globalCompositeOperation = "source-over";
  }
  if (lens.boxes) for (const box of picture.boxes) paintBox(context, frame, box);
}

function paintImage(context, { left, top, width, height }, image, orientation) {
  context.setTransform(width, 0, 0, height, left, top);
  if (orientation & 4) context.transform(0, 1, 1, 0, 0, 0);
  if (orientation & 2) context.transform(1, 0, 0, -1, 0, 1);
  if (orientation & 1) context.transform(-1, 0, 0, 1, 1, 0);
  context.drawImage(image, 0, 0, 1, 1);
  context.resetTransform();
}

function paintBox(context, { left, top, width, height }, { label, xyxy: [x1, y1, x2, y2] }) {
  const unit = devicePixelRatio;
  const [x, y] = [left + x1 * width, top + y1 * height];
  context.strokeStyle = context.fillStyle = Object.hasOwn(COLOURS, label) ? COLOURS[label] : OTHER_CLASS;
  context.lineWidth = 1.5 * unit;
  context.strokeRect(x, y, (x2 - x1) * width, (y2 - y1) * height);
  context.font = `600 ${11 * unit}px system-ui, sans-serif`;
  const tag = { width: context.measureText(label).width + 6 * unit, height: 14 * unit };
  const tagTop = Math.max(y - tag.height, top);
  if (width < 20 * tag.height) return; // on a thumbnail, names would hide the picture
  context.fillRect(x, tagTop, tag.width, tag.height);
  context.fillStyle = "#000";
  context.fillText(label, x + 3 * unit, tagTop + 11 * unit);
}
