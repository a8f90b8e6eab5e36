// The buttons that change tracks.

import { byId, counted } from "./dom.js";
import { adopt, firstFrame, lastFrame, selectedTracks, store, update, watch } from "./store.js";
import { isConfirmed, runTask } from "./task.js";
import { strip } from "./thumbnails.js";

let latestKeyFrame = []; // its track and its frame

export async function correct(change, fields) {
  adopt(await runTask("Following the box", "correct", { change, ...fields }));
}

// A key frame goes to the selected track, and otherwise starts one.
export async function conceal(box, isKeyFrame) {
  // A second key frame in one frame is somebody else's.
  const [only] = store.selected;
  const isSecond = `${latestKeyFrame}` === `${[only, box[0]]}`;
  const track = isKeyFrame && store.selected.length === 1 && !isSecond ? only : undefined;
  await correct(isKeyFrame ? "interpolate" : "follow", { box, track });
  update({ selected: [store.work.changes.at(-1).track] });
  latestKeyFrame = [store.selected[0], box[0]];
}

async function uncover(change, question, verb) {
  const tracks = selectedTracks();
  const dialog = byId("uncovering");
  dialog.querySelector("h2").textContent = question;
  dialog.querySelector("p").textContent =
    "Anyone who has the saved file will see this, with no key. To uncover only a part of a track, split it first.";
  dialog.querySelector(".faces").replaceChildren(...tracks.map(strip));
  dialog.querySelector(".danger").textContent = verb;
  dialog.querySelector("form").reset();
  if (!(await isConfirmed(dialog))) return;
  const note = dialog.querySelector("input").value;
  for (const { number } of tracks) await correct(change, { track: number, note, confirmed: true });
  update({ selected: [] });
}

async function merge() {
  const [into, ...others] = store.selected;
  for (const track of others) await correct("merge", { track, into });
}

function offerWhatFits() {
  const tracks = selectedTracks();
  const areConcealed = tracks.length > 0 && tracks.every(({ state }) => state === "concealed");
  const only = tracks.length === 1 ? tracks[0] : null;
  const isHere = only?.spans.some(([first, last]) => first <= store.frame && store.frame <= last);
  const fits = {
    remove: areConcealed,
    reveal: areConcealed,
    conceal: tracks.some(({ state }) => state !== "concealed"),
    stretch: only && areConcealed && !isHere,
    split: only && firstFrame(only) < store.frame && store.frame <= lastFrame(only),
    merge: areConcealed && tracks.length > 1,
    export: tracks.length > 0,
    undo: store.work.changes.length > 0,
    redo: store.work.canRedo,
  };
  for (const [id, fit] of Object.entries(fits)) byId(id).disabled = !fit;
  const several = `${counted(tracks.length, "track")}: ${store.selected.join(", ")}`;
  const named = only ? `Track ${only.number}` : several;
  byId("selection").textContent = tracks.length ? named : "Click a mask; Shift adds more";
  const owner = only ? `of track ${only.number}` : "of a new track";
  byId("mode").textContent = store.drawsKeyFrames
    ? `⇄ It is a key frame ${owner}`
    : "⇄ It is followed both ways";
}

export function startCorrections() {
  const here = () => ({ track: store.selected[0], frame: store.frame });
  byId("remove").onclick = () => uncover("remove", "Is this no face?", "Remove the mask");
  byId("reveal").onclick = () => uncover("reveal", "May this person be seen?", "Leave visible");
  byId("conceal").onclick = async () => {
    for (const { number, state } of selectedTracks()) {
      if (state !== "concealed") await correct("conceal", { track: number });
    }
  };
  byId("stretch").onclick = () => correct("stretch", here());
  byId("split").onclick = () => correct("split", here());
  byId("merge").onclick = merge;
  byId("undo").onclick = async () => adopt(await runTask("Undoing", "undo"));
  byId("redo").onclick = async () => adopt(await runTask("Redoing", "redo"));
  byId("mode").onclick = () => update({ drawsKeyFrames: !store.drawsKeyFrames, selected: [] });
  watch(["work", "selected", "frame", "drawsKeyFrames"], offerWhatFits);
}
