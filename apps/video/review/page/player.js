// Fetches the frame that is asked for, and plays. A slow machine skips frames to keep time.

import { call, decode, paint } from "./api.js";
import { byId, complain } from "./dom.js";
import { store, update, watch } from "./store.js";
import { clockText, frameAt, frameCount, timeOf } from "./time.js";

let isLoading = false;
let isStale = false;
let playing = null; // when it began, by the clock and in the recording

async function load() {
  const { frame, peek, zoom } = store;
  const { clientWidth, clientHeight } = byId("viewport");
  const side = Math.ceil(
    Math.max(clientWidth, clientHeight) * zoom * (playing ? 1 : devicePixelRatio),
  );
  const bytes = new Uint8Array(await (await call("frame", { frame, peek, side })).arrayBuffer());
  const end = bytes.indexOf(10);
  const fields = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  paint(byId("picture"), await decode(bytes.subarray(end + 1)));
  byId("picture").dataset.frame = frame;
  update({ shown: { frame, ...fields } });
}

// One request at a time, for whatever is wanted by then.
async function refresh() {
  isStale = true;
  if (isLoading) return;
  isLoading = true;
  while (isStale) {
    isStale = false;
    await load().catch((error) => {
      pause();
      byId("picture").getContext("2d").reset();
      update({ shown: null });
      complain(error);
    });
  }
  isLoading = false;
}

function advance(now) {
  if (!playing) return;
  const frame = frameAt(playing.time + now - playing.began);
  if (!isLoading && frame > store.frame) update({ frame });
  if (store.frame === frameCount() - 1) pause();
  else requestAnimationFrame(advance);
}

export function pause() {
  playing = null;
  byId("play").textContent = "Play";
}

function play() {
  if (store.frame === frameCount() - 1) update({ frame: 0 });
  playing = { began: performance.now(), time: timeOf(store.frame) };
  byId("play").textContent = "Pause";
  requestAnimationFrame(advance);
}

export function goTo(frame) {
  pause();
  update({ frame: Math.min(Math.max(Math.round(frame) || 0, 0), frameCount() - 1), draft: null });
}

export function skip(milliseconds) {
  goTo(frameAt(timeOf(store.frame) + milliseconds));
}

export function startPlayer() {
  byId("scrubber").max = frameCount() - 1;
  byId("scrubber").oninput = (event) => goTo(event.target.value);
  byId("frame").onchange = (event) => goTo(event.target.value);
  byId("frame").onkeyup = (event) => ["Enter", "Escape"].includes(event.key) && event.target.blur();
  byId("play").onclick = () => (playing ? pause() : play());
  byId("back").onclick = () => goTo(store.frame - 1);
  byId("forth").onclick = () => goTo(store.frame + 1);
  byId("peek").onclick = () => update({ peek: !store.peek });
  watch(["peek"], () => byId("peek").setAttribute("aria-pressed", store.peek));
  watch(["frame", "work", "peek", "zoom"], refresh);
  watch(["frame", "work"], () => {
    byId("scrubber").value = store.frame;
    byId("frame").value = store.frame;
    byId("clock").textContent = clockText(timeOf(store.frame));
  });
}
