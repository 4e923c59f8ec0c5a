// Talks to the server.

const MOST_CACHED = 200;
const FEW = 6; // pictures in a case, up to which they are fetched large
const images = new Map();

export async function step(name, query) {
  const response = await fetch(name, { method: "POST", body: JSON.stringify(query) }).catch(() => null);
  if (!response || response.status === 403) {
    throw new Error("Not confirmed: the review has ended. Run `curate dedupe --review` again.");
  }
  const body = await response.json().catch(() => ({ error: "The server failed. See the terminal." }));
  if (!response.ok) throw new Error(body.error);
  return body;
}

export const sizeFor = (pictures) => (pictures <= FEW ? "large" : "small");

export const imageAddress = (id, size) => `image/${id}/${size}`;

// Resolves to the decoded image, or to null if it cannot be had.
export function loadImage(id, size) {
  const src = imageAddress(id, size);
  if (!images.has(src)) {
    const image = Object.assign(new Image(), { src });
    images.set(src, image.decode().then(() => image, () => null));
    if (images.size > MOST_CACHED) images.delete(images.keys().next().value);
  }
  return images.get(src);
}
