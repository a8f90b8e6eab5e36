// Elements and words. Text is only ever appended as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// An item of a list, which does `act`.
export function listedButton(text, act) {
  const button = element("button", "", text);
  button.onclick = act;
  return element("li", "", button);
}

export const percent = (share) => `${100 * share}%`;

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

let fading;

export function complain(error) {
  byId("message").textContent = error.message;
  clearTimeout(fading);
  fading = setTimeout(() => byId("message").replaceChildren(), 8000);
}
