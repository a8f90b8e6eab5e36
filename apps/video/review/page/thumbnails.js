// The faces of tracks, fetched one at a time as they come into view.

import { call, decode, paint } from "./api.js";
import { element } from "./dom.js";

const FACES_IN_A_STRIP = 6;

const requests = new WeakMap();
const inView = new Set();
let isFetching = false;

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) inView.add(target);
    else inView.delete(target);
  }
  if (!isFetching) fetchAll();
});

async function fetchAll() {
  isFetching = true;
  for (const canvas of inView) {
    inView.delete(canvas);
    observer.unobserve(canvas);
    try {
      paint(
        canvas,
        await decode(await (await call("thumbnail", requests.get(canvas))).arrayBuffer()),
      );
      canvas.classList.add("ready");
    } catch (error) {
      canvas.title = error.message;
    }
  }
  isFetching = false;
}

// From that share of the track's length.
export function thumbnail(track, share) {
  const canvas = element("canvas", "thumbnail");
  requests.set(canvas, { track: track.number, share });
  observer.observe(canvas);
  return canvas;
}

// From its first frame to its last, since a track may pass to somebody else.
export function strip(track) {
  const count = Math.min(track.boxes, FACES_IN_A_STRIP);
  const faces = Array.from({ length: count }, (_, at) => thumbnail(track, at / (count - 1 || 1)));
  return element("figure", "", element("figcaption", "", `Track ${track.number}`), ...faces);
}
