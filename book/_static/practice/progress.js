// Counts the right answers: of this page, of the book, and of each chapter in the menu.
import { isRight, watch } from "./answers.js";
import { SITE } from "./data.js";
import { element, say } from "./dom.js";

const countRight = (names) => names.filter(isRight).length;

export function meter(title, names) {
  const bar = element("progress", { max: names.length || 1, "aria-hidden": "true" });
  const words = element("span");
  watch(() => {
    bar.value = countRight(names);
    say(words, `${title}: ${bar.value} of ${names.length} right`);
  });
  return element("div", { class: "practice-meter" }, words, bar);
}

// `pages` gives the names of each page's exercises.
export function markMenu(pages) {
  for (const link of document.querySelectorAll(".bd-docs-nav a.internal")) {
    const names = pages[pageAt(link)];
    if (!names) continue;
    const badge = link.appendChild(element("span", { class: "practice-badge" }));
    watch(() => {
      const right = countRight(names);
      say(badge, right ? ` ${right}/${names.length} right` : "");
    });
  }
}

// Some hosts leave out the ".html".
export const pageAt = ({ pathname }) =>
  decodeURIComponent(pathname.slice(SITE.pathname.length)).replace(/\.html$/, "");
