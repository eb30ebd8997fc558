// A heading as plain text. Typeset math has no text of its own, so ask MathJax for it.
function words(heading) {
  const copy = heading.cloneNode(true);
  const formulas = MathJax.startup.document.getMathItemsWithin(heading);
  copy.querySelectorAll("mjx-container").forEach((formula, i) => {
    const mathml = MathJax.startup.toMML(formulas[i].root);
    const parsed = new DOMParser().parseFromString(mathml, "text/html");
    formula.replaceWith(parsed.body.textContent.replace(/\s/g, ""));
  });
  return copy.textContent;
}

window.ready = typeset.then(() => {
  // Put each chapter's title at the top of its pages.
  const style = document.createElement("style");
  for (const article of document.querySelectorAll("article")) {
    const title = CSS.escape(words(article.querySelector("h1")));
    style.append(`@page ${article.id} { @top-right { content: "${title}" } }`);
    article.style.page = article.id;
  }
  document.head.append(style);

  for (const listing of document.querySelectorAll("pre")) {
    if (listing.textContent.split("\n").length < 16) listing.style.breakInside = "avoid";
  }

  // Shrink what is too wide. Measure it all first, so that the book is laid out once.
  const wide = [...document.querySelectorAll(WIDE)];
  const ratios = wide.map((e) => e.parentElement.clientWidth / e.offsetWidth);
  wide.forEach((element, i) => {
    if (ratios[i] < 1) element.style.zoom = 0.98 * ratios[i];
  });
});

// Show the contents' page numbers and nothing else. Return the bookmarks.
window.numberContents = (places) => {
  document.body.classList.add("numbers-only");
  document.head.appendChild(document.createElement("style")).append(
    "@page { @bottom-center { content: none } }",
  );
  return [...document.querySelectorAll(".contents > a")].map((entry) => {
    const place = places[entry.hash.slice(1)];
    entry.lastChild.textContent = place + 1;
    return [Number(entry.dataset.level), words(entry.firstChild), place];
  });
};
