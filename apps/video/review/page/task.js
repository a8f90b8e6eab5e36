// Runs what takes the program a while, and tells of the result.

import { ask } from "./api.js";
import { byId, counted, element } from "./dom.js";
import { pause } from "./player.js";
import { adopt, store } from "./store.js";

const PATIENCE = 400; // in milliseconds

let isRunning = false;

async function showProgress(title) {
  const { frames, expected } = await ask("progress");
  if (!isRunning) return;
  const dialog = byId("working");
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector("p").textContent = counted(frames, "frame");
  if (expected) dialog.querySelector("progress").value = frames / expected;
  else dialog.querySelector("progress").removeAttribute("value");
  dialog.querySelector("button").onclick = () => ask("cancel");
  dialog.oncancel = () => ask("cancel");
  if (!dialog.open) dialog.showModal();
}

export async function runTask(title, name, fields) {
  if (isRunning) throw new Error("Wait until the last step is done.");
  isRunning = true;
  pause();
  byId("message").replaceChildren();
  const timer = setInterval(showProgress, PATIENCE, title);
  try {
    return await ask(name, { revision: store.work.revision, ...fields });
  } catch (error) {
    const work = await ask("tracks");
    if (work.revision !== store.work.revision) adopt(work);
    throw error;
  } finally {
    isRunning = false;
    clearInterval(timer);
    byId("working").close();
  }
}

export function report(title, sentences) {
  const dialog = byId("report");
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector("div").replaceChildren(...sentences.map((text) => element("p", "", text)));
  dialog.showModal();
}

// Whether it was closed by its deliberate button. Enter in a field presses the other.
export function isConfirmed(dialog) {
  pause();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((settle) => {
    dialog.onclose = () => settle(dialog.returnValue === "yes");
  });
}
