// A row for each track in a window of time, which pages on with the frame.

import { byId, element, percent } from "./dom.js";
import { goTo } from "./player.js";
import { classesOf, firstFrame, labelOf, lastFrame, select, store, watch } from "./store.js";
import { thumbnail } from "./thumbnails.js";
import { clockText, frameAt, frameCount, timeOf } from "./time.js";

let shown = { start: 0, length: 0 };
let faces = new Map(); // by all that decides a track's thumbnail
let rows = new Map();

const shareOf = (time) => (time - shown.start) / shown.length;

function windowNow() {
  const [first, end] = [timeOf(0), timeOf(frameCount())];
  const length = Math.max(Math.min(1000 * byId("window").value, end - first), 1);
  const start = Math.max(Math.min(timeOf(store.frame) - length / 4, end - length), first);
  return { start, length };
}

function laneOf(track) {
  const lane = element("div", "lane video");
  for (const [first, last] of track.spans) {
    const [left, right] = [shareOf(timeOf(first)), shareOf(timeOf(last + 1))];
    if (right < 0 || left > 1) continue;
    const span = lane.appendChild(element("div", "span"));
    Object.assign(span.style, { left: percent(left), width: percent(right - left) });
  }
  lane.onclick = (event) => {
    const area = lane.getBoundingClientRect();
    goTo(frameAt(shown.start + (shown.length * (event.clientX - area.left)) / area.width));
    select(track.number, event.shiftKey);
  };
  return lane;
}

function rowOf(track, face) {
  const tick = element("input", "");
  tick.type = "checkbox";
  tick.onchange = () => {
    select(track.number, true);
    const isElsewhere = store.frame < firstFrame(track) || store.frame > lastFrame(track);
    if (tick.checked && isElsewhere && store.selected.length === 1) goTo(firstFrame(track));
  };
  return element("div", "", element("label", "", tick, face, labelOf(track)), laneOf(track));
}

function markSelected() {
  for (const [track, row] of rows) {
    row.className = `track ${classesOf(track)}`;
    row.querySelector("input").checked = store.selected.includes(track.number);
  }
}

function drawRows() {
  const isIn = (track) =>
    shareOf(timeOf(firstFrame(track))) <= 1 && shareOf(timeOf(lastFrame(track) + 1)) >= 0;
  const tracks = store.work.tracks
    .filter(isIn)
    .sort((one, other) => firstFrame(one) - firstFrame(other));
  const known = faces;
  faces = new Map();
  rows = new Map();
  for (const track of tracks) {
    const key = `${track.number} ${track.spans} ${track.isCorrected && store.work.revision}`;
    faces.set(key, known.get(key) ?? thumbnail(track, 0.5));
    rows.set(track, rowOf(track, faces.get(key)));
  }
  byId("tracks").replaceChildren(...rows.values());
  const tick = (share) => element("span", "", clockText(shown.start + share * shown.length, 1));
  byId("ticks").replaceChildren(...[0, 0.25, 0.5, 0.75, 1].map(tick));
  markSelected();
}

function follow() {
  const share = shareOf(timeOf(store.frame));
  if (!(share >= 0 && share < 1)) {
    shown = windowNow();
    drawRows();
  }
  byId("tracks").style.setProperty("--playhead", percent(shareOf(timeOf(store.frame))));
}

function scrollTo(isWanted) {
  const [, row] = [...rows].find(([track]) => isWanted(track)) ?? [];
  row?.scrollIntoView({ block: "nearest" });
}

export function startTimeline() {
  shown = windowNow();
  byId("window").onchange = () => {
    shown = windowNow();
    drawRows();
    follow();
  };
  watch(["work"], drawRows);
  watch(["frame", "work"], follow);
  watch(["frame"], () => {
    if (store.selected.length === 0) scrollTo((track) => lastFrame(track) >= store.frame);
  });
  watch(["selected"], () => {
    markSelected();
    scrollTo((track) => track.number === store.selected.at(-1));
  });
}
