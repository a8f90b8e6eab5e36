// The queue of doubtful moments, which grows while the program searches.

import { ask } from "./api.js";
import { conceal, correct } from "./corrections.js";
import { byId, counted, listedButton } from "./dom.js";
import { goTo } from "./player.js";
import { store, update, watch } from "./store.js";
import { clockText, frameCount, timeOf } from "./time.js";

let queue = [];
let timer;

const placeOfCurrent = () => queue.findIndex(({ box }) => `${box}` === `${store.doubt?.box}`);

function visit(doubt) {
  update({ doubt });
  if (doubt) goTo(doubt.box[0]);
}

function describe({ box, track, kind, span }) {
  const what = { likely: "Likely face", faint: "Faint sighting", lost: `Track ${track} is lost` }[
    kind
  ];
  const seconds = (timeOf(span[1]) - timeOf(span[0])) / 1000;
  const length = seconds > 0 ? `, ${seconds.toFixed(1)} s` : "";
  return store.outline.isPhoto ? what : `${clockText(timeOf(box[0]))} · ${what}${length}`;
}

function describeSearch({ searched, detector, failure }) {
  if (failure) return `The search has stopped: ${failure}`;
  const weakness = detector === "haar" ? " YuNet is not installed, so it finds less." : "";
  const done = Math.floor((100 * searched) / frameCount());
  return done < 100
    ? `Searching: ${done}%.${weakness}`
    : `All is searched. A face that no detector sees is not listed.${weakness}`;
}

function markCurrent() {
  const current = placeOfCurrent();
  for (const [place, item] of [...byId("doubts").children].entries()) {
    item.firstChild.setAttribute("aria-current", place === current);
  }
  byId("doubts").children[current]?.scrollIntoView({ block: "nearest" });
  byId("next-doubt").disabled = queue.length === 0;
  // Only what is on the screen can be judged.
  const isShown = store.doubt && store.doubt.box[0] === store.shown?.frame;
  for (const id of ["conceal-doubt", "dismiss-doubt"]) byId(id).disabled = !isShown;
}

async function refresh() {
  const doubts = await ask("doubts");
  clearTimeout(timer);
  if (doubts.searched < frameCount() && !doubts.failure) timer = setTimeout(refresh, 1500);
  byId("doubt-count").textContent = counted(doubts.count, "doubtful moment");
  byId("search").textContent = describeSearch(doubts);
  if (JSON.stringify(doubts.queue) !== JSON.stringify(queue)) {
    queue = doubts.queue;
    const items = queue.map((doubt) => listedButton(describe(doubt), () => visit(doubt)));
    byId("doubts").replaceChildren(...items);
  }
  markCurrent();
}

export function stepThroughDoubts(by) {
  const place = placeOfCurrent();
  visit(queue.at(place < 0 ? 0 : (place + by) % queue.length) ?? null);
}

export function startDoubts() {
  byId("next-doubt").onclick = () => stepThroughDoubts(1);
  byId("conceal-doubt").onclick = async () => {
    await conceal(store.doubt.box, false);
    update({ doubt: null });
  };
  byId("dismiss-doubt").onclick = async () => {
    const place = Math.max(placeOfCurrent(), 0);
    await correct("dismiss", { box: store.doubt.box });
    await refresh();
    visit(queue[place] ?? queue[0] ?? null);
  };
  watch(["work"], refresh);
  watch(["doubt", "shown"], markCurrent);
}
