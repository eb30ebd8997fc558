// Makes elements. Strings become text, and never markup.

export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function button(label, onclick) {
  return Object.assign(element("button", { type: "button" }, label), { onclick });
}

// A screen reader announces every change to a live region, even one to the same words.
export function say(region, text) {
  if (region.textContent !== text) region.textContent = text;
}
