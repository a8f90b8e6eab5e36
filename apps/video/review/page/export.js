// Answers a request for one person's own footage.

import { byId } from "./dom.js";
import { firstFrame, lastFrame, selectedTracks, store } from "./store.js";
import { isConfirmed, report, runTask } from "./task.js";
import { strip } from "./thumbnails.js";
import { clockText, frameAt, frameCount, parseClock, timeOf } from "./time.js";

const LARGEST_KEY = 100000; // in bytes

function rangeFrom(fields) {
  if (store.outline.isPhoto) return { first: 0, last: 0 };
  const [from, to] = [fields.from.value, fields.to.value].map(parseClock);
  if (to <= from) throw new Error("The range must end after it begins.");
  if (from >= timeOf(frameCount())) throw new Error("The range begins after the recording's end.");
  return { first: frameAt(from), last: frameAt(to - 1) };
}

async function keyFrom(fields) {
  if (fields.kind.value === "plain") return undefined;
  const [file] = fields.key.files;
  if (!file || file.size > LARGEST_KEY) throw new Error("Choose their .pub file.");
  return file.text();
}

async function exportPerson() {
  const tracks = selectedTracks();
  const dialog = byId("exporting");
  const fields = dialog.querySelector("form").elements;
  dialog.querySelector("form").reset();
  dialog.querySelector(".faces").replaceChildren(...tracks.map(strip));
  dialog.querySelector(".objection").replaceChildren();
  dialog.querySelector(".doubts").textContent =
    `The whole input has ${byId("doubt-count").textContent}. ${byId("search").textContent}`;
  fields.from.value = clockText(timeOf(Math.min(...tracks.map(firstFrame))), 3);
  fields.to.value = clockText(timeOf(Math.max(...tracks.map(lastFrame)) + 1), 3);
  fields.file.value = `track-${tracks[0].number}.${store.outline.isPhoto ? "jpg" : "mp4"}`;
  fields.key.onchange = () => {
    fields.kind.value = "sealed";
  };
  while (await isConfirmed(dialog)) {
    try {
      const request = { tracks: store.selected, name: fields.file.value.trim(), confirmed: true };
      const choices = { ...rangeFrom(fields), key: await keyFrom(fields) };
      report("Exported", await runTask("Exporting", "export", { ...request, ...choices }));
      return;
    } catch (error) {
      dialog.querySelector(".objection").textContent = error.message;
    }
  }
}

export function startExport() {
  byId("export").onclick = exportPerson;
}
