// Draws a box, or picks one, by mouse or by keyboard.

import { conceal } from "./corrections.js";
import { byId } from "./dom.js";
import { pause } from "./player.js";
import { select, store, update } from "./store.js";

const LEAST_DRAG = 5; // in pixels of the screen

const within = (value, most) => Math.min(Math.max(Math.round(value), 0), most);

function pointOf(event) {
  const area = byId("stage").getBoundingClientRect();
  const { width, height } = store.shown;
  return [
    within(((event.clientX - area.left) / area.width) * width, width),
    within(((event.clientY - area.top) / area.height) * height, height),
  ];
}

// The smallest, since a larger one can be picked elsewhere.
function pick(event) {
  const [x, y] = pointOf(event);
  const area = ({ box }) => box[3] * box[4];
  const holds = ({ box: [, left, top, width, height] }) =>
    x >= left && x <= left + width && y >= top && y <= top + height;
  const [hit] = store.shown.boxes.filter(holds).sort((one, other) => area(one) - area(other));
  if (hit) select(hit.track, event.shiftKey || event.ctrlKey || event.metaKey);
  else update({ selected: [] });
}

function drag(down) {
  if (down.button !== 0 || !store.shown) return;
  pause();
  const stage = byId("stage");
  const [left, top] = pointOf(down);
  stage.setPointerCapture(down.pointerId);
  update({ draft: null });
  stage.onpointermove = (move) => {
    if (Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < LEAST_DRAG) return;
    const [x, y] = pointOf(move);
    const size = [x - left, y - top].map((side) => Math.max(Math.abs(side), 1));
    update({ draft: [store.shown.frame, Math.min(x, left), Math.min(y, top), ...size] });
  };
  stage.onpointerup = (up) => (store.draft ? finishDraft() : pick(up));
  stage.onlostpointercapture = () => {
    stage.onpointermove = null;
    stage.onpointerup = null;
  };
}

export async function finishDraft() {
  await conceal(store.draft, store.drawsKeyFrames);
  update({ draft: null });
}

export function beginDraft() {
  if (!store.shown) return;
  pause();
  const { frame, width, height } = store.shown;
  const side = Math.ceil(Math.min(width, height) / 6);
  update({ draft: [frame, (width - side) >> 1, (height - side) >> 1, side, side] });
}

export function nudgeDraft(across, down, resizes) {
  const step = Math.ceil(store.shown.width / 100 / store.zoom);
  const draft = [...store.draft];
  const [first, least] = resizes ? [3, 1] : [1, 0];
  draft[first] = Math.max(within(draft[first] + across * step, store.shown.width - 1), least);
  draft[first + 1] = Math.max(
    within(draft[first + 1] + down * step, store.shown.height - 1),
    least,
  );
  update({ draft });
}

// Goes round the tracks of this frame.
export function pickNext(adds) {
  const numbers = [...new Set(store.shown?.boxes.map(({ track }) => track))];
  const next = numbers[(numbers.indexOf(store.selected.at(-1)) + 1) % numbers.length];
  if (next !== undefined) select(next, adds);
}

export function startDrawing() {
  byId("stage").onpointerdown = drag;
}
