// Frames and their times, which are in milliseconds.

import { store } from "./store.js";

export const frameCount = () => store.outline.times.length - 1;

export const timeOf = (frame) => store.outline.times[frame];

// The one that shows then.
export function frameAt(time) {
  let [low, high] = [0, frameCount() - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (timeOf(middle) <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

export function clockText(time, decimals = 2) {
  const whole = Math.max(time, 0);
  const text = new Date(whole % 86400000).toISOString().slice(13, decimals ? 20 + decimals : 19);
  return whole < 3600000 ? text.replace(/^:0?/, "") : Math.floor(whole / 3600000) + text;
}

// Of "90", "1:30" or "0:01:30,5".
export function parseClock(text) {
  if (!/^\s*(\d+:){0,2}\d+([.,]\d*)?\s*$/.test(text)) {
    throw new Error(`“${text}” is no time; write it as 1:30 or 1:02:30.5`);
  }
  const parts = text.replace(",", ".").split(":");
  return Math.round(1000 * parts.reduce((sum, part) => 60 * sum + Number(part), 0));
}
