// What the parts of the page share. A box is [frame, x, y, width, height].

export const store = {
  outline: null,
  work: null, // the tracks and the changes, as the program last gave them
  tracks: new Map(), // by number
  selected: [], // numbers of tracks
  frame: 0, // that is asked for
  shown: null, // the frame that has come, with its size and its boxes
  doubt: null,
  draft: null, // a box that is being drawn
  peek: false,
  zoom: 1,
  drawsKeyFrames: false,
};

const watchers = [];

export function watch(fields, react) {
  watchers.push({ fields, react });
}

export function update(changes) {
  Object.assign(store, changes);
  for (const { fields, react } of watchers) {
    if (fields.some((field) => field in changes)) react();
  }
}

export function adopt(work) {
  const tracks = new Map(work.tracks.map((track) => [track.number, track]));
  update({ work, tracks, selected: store.selected.filter((number) => tracks.has(number)) });
}

export function select(number, adds) {
  const others = store.selected.filter((one) => one !== number);
  if (!adds) update({ selected: [number] });
  else update({ selected: others.length < store.selected.length ? others : [...others, number] });
}

export const selectedTracks = () => store.selected.map((number) => store.tracks.get(number));

export const firstFrame = (track) => track.spans[0][0];
export const lastFrame = (track) => track.spans.at(-1)[1];

export function classesOf(track) {
  const corrected = track.isCorrected && track.state === "concealed" ? "corrected" : "";
  return `${track.state} ${corrected} ${store.selected.includes(track.number) ? "selected" : ""}`;
}

export const labelOf = (track) =>
  `${track.number}${{ concealed: "", revealed: " visible", removed: " removed" }[track.state]}`;
