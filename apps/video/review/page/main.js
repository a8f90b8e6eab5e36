// Starts the parts of the review page.

import { ask } from "./api.js";
import { startCorrections } from "./corrections.js";
import { byId, complain } from "./dom.js";
import { startDoubts } from "./doubts.js";
import { startDrawing } from "./drawing.js";
import { startExport } from "./export.js";
import { startKeys } from "./keys.js";
import { startPlayer } from "./player.js";
import { startSaving } from "./saving.js";
import { startStage } from "./stage.js";
import { adopt, store } from "./store.js";
import { startTimeline } from "./timeline.js";

addEventListener("unhandledrejection", (event) => complain(event.reason));

async function start() {
  const [outline, work] = await Promise.all([ask("outline"), ask("tracks")]);
  store.outline = outline;
  document.body.classList.toggle("photo", outline.isPhoto);
  byId("name").textContent = outline.input;
  startPlayer();
  startStage();
  startDrawing();
  startCorrections();
  startTimeline();
  startDoubts();
  startSaving();
  startExport();
  startKeys();
  adopt(work);
}

start();
