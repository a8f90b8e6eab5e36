// The list of changes, saving, and the end of the review.

import { ask } from "./api.js";
import { byId, counted, element, listedButton } from "./dom.js";
import { goTo } from "./player.js";
import { adopt, store, watch } from "./store.js";
import { report, runTask } from "./task.js";

function describe({ change, track, into, note }) {
  const text = {
    follow: `Drew track ${track}`,
    interpolate: `Key frame of track ${track}`,
    stretch: `Stretched track ${track}`,
    split: `Split ${into} off track ${track}`,
    merge: `Merged track ${track} into ${into}`,
    remove: `Removed track ${track}`,
    reveal: `Left track ${track} visible`,
    conceal: `Concealed track ${track} again`,
    dismiss: "Saw no face at a doubt",
  }[change];
  return note ? `${text}: ${note}` : text;
}

function listChanges() {
  const { changes, isUnsaved } = store.work;
  const items = changes.map((one) => listedButton(describe(one), () => goTo(one.first_frame)));
  byId("changes").replaceChildren(...items.reverse());
  byId("change-count").textContent = counted(changes.length, "change");
  const saved = changes.length > 0 ? "Saved" : "";
  byId("saved").textContent = isUnsaved ? "Not saved yet; a draft is kept" : saved;
}

async function save() {
  const sentences = await runTask(`Saving ${store.outline.output}`, "save");
  adopt(await ask("tracks"));
  report("Saved", sentences);
}

async function finish() {
  if (store.work.isUnsaved && !confirm("Finish without saving? The draft is kept.")) return;
  await ask("close");
  document.body.replaceChildren(element("header", "", "The review has ended. Close this tab."));
}

export function startSaving() {
  byId("save").onclick = save;
  byId("finish").onclick = finish;
  watch(["work"], listChanges);
}
