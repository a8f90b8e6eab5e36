// The picture's size on the page, and the boxes over it.

import { byId, element, percent } from "./dom.js";
import { classesOf, labelOf, store, update, watch } from "./store.js";

const MOST_ZOOM = 16;

function boxElement([, x, y, width, height], classes, label) {
  const box = element("div", `box ${classes}`, label);
  Object.assign(box.style, {
    left: percent(x / store.shown.width),
    top: percent(y / store.shown.height),
    width: percent(width / store.shown.width),
    height: percent(height / store.shown.height),
  });
  return box;
}

function drawBoxes() {
  const { shown, tracks, doubt, draft } = store;
  const boxes = [];
  for (const { track: number, box } of shown?.boxes ?? []) {
    const track = tracks.get(number);
    if (track) boxes.push(boxElement(box, classesOf(track), labelOf(track)));
  }
  if (shown && doubt?.box[0] === shown.frame) boxes.push(boxElement(doubt.box, "doubt", ""));
  if (shown && draft) boxes.push(boxElement(draft, "draft", ""));
  byId("boxes").replaceChildren(...boxes);
}

// The middle of the view stays where it is.
function fit() {
  const [viewport, stage, picture] = ["viewport", "stage", "picture"].map(byId);
  const room = viewport.getBoundingClientRect();
  const scale = store.zoom * Math.min(room.width / picture.width, room.height / picture.height);
  const [width, height] = [picture.width, picture.height].map((side) => Math.floor(side * scale));
  if (width === stage.offsetWidth && height === stage.offsetHeight) return;
  const across = (viewport.scrollLeft + room.width / 2) / viewport.scrollWidth;
  const down = (viewport.scrollTop + room.height / 2) / viewport.scrollHeight;
  Object.assign(stage.style, { width: `${width}px`, height: `${height}px` });
  viewport.scrollTo(across * width - room.width / 2, down * height - room.height / 2);
}

export function startStage() {
  byId("zoom-in").onclick = () => update({ zoom: Math.min(2 * store.zoom, MOST_ZOOM) });
  byId("zoom-out").onclick = () => update({ zoom: Math.max(store.zoom / 2, 1) });
  addEventListener("resize", () => update({ zoom: store.zoom }));
  watch(["shown", "zoom"], fit);
  watch(["shown", "selected", "doubt", "draft"], drawBoxes);
  watch(["shown"], () =>
    document.querySelector(".box.doubt")?.scrollIntoView({ block: "center", inline: "center" }),
  );
}
