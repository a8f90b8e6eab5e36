// The keyboard. A button names its own keys, in data-keys.

import { byId } from "./dom.js";
import { stepThroughDoubts } from "./doubts.js";
import { beginDraft, finishDraft, nudgeDraft, pickNext } from "./drawing.js";
import { goTo, skip } from "./player.js";
import { store, update } from "./store.js";
import { report } from "./task.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const COMMANDS = {
  "Shift+ArrowLeft": ["A second back", () => skip(-1000)],
  "Shift+ArrowRight": ["A second on", () => skip(1000)],
  Home: ["The first frame", () => goTo(0)],
  End: ["The last frame", () => goTo(Number.POSITIVE_INFINITY)],
  "Shift+N": ["The doubt before", () => stepThroughDoubts(-1)],
  T: ["Pick the next track of this frame", () => pickNext(false)],
  "Shift+T": ["Add the next one", () => pickNext(true)],
  B: ["Draw a box: arrows move it, Shift and arrows size it, Enter takes it", beginDraft],
  Escape: ["Drop the box, and pick nothing", () => update({ draft: null, selected: [] })],
};

const buttons = () => [...document.querySelectorAll("[data-keys]")];
const keysOf = (button) => button.dataset.keys.split(" ");

function nameOf(event) {
  const key = event.key.length === 1 ? event.key.toUpperCase().replace(" ", "Space") : event.key;
  return `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.shiftKey ? "Shift+" : ""}${key}`;
}

function actionFor(event) {
  const name = nameOf(event);
  if (store.draft && event.key in ARROWS)
    return () => nudgeDraft(...ARROWS[event.key], event.shiftKey);
  if (store.draft && name === "Enter") return finishDraft;
  const button = buttons().find((one) => keysOf(one).includes(name) && one.offsetParent);
  return button ? () => button.click() : COMMANDS[name]?.[1];
}

function press(event) {
  const isTyping = event.target.matches("select, [type=number]");
  const ticks = event.key === " " && event.target.matches("[type=checkbox]:focus-visible");
  if (isTyping || ticks || event.altKey || document.querySelector("dialog[open]")) return;
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}

function help() {
  const words = (button) => button.ariaLabel ?? button.textContent;
  report("Keys", [
    ...buttons().map((button) => `${keysOf(button)[0]}: ${words(button)}`),
    ...Object.entries(COMMANDS).map(([name, [text]]) => `${name}: ${text}`),
  ]);
}

export function startKeys() {
  for (const button of buttons()) button.title = `Key: ${keysOf(button)[0]}`;
  byId("help").onclick = help;
  addEventListener("keydown", press);
}
