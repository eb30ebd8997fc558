const WIDE = "mjx-container[display] > mjx-math, table";

// A line may break after a formula, which would strand a comma on the next one.
function keepPunctuation(root) {
  for (const formula of root.querySelectorAll("span.math")) {
    const marks = formula.nextSibling?.data?.match(/^[.,;:?)]+/)?.[0];
    if (marks) formula.nextSibling.deleteData(0, marks.length);
    if (marks) formula.append(marks);
  }
}

// Typeset the math. `typeset` settles once the page can be measured.
window.typeset = new Promise((resolve, reject) => {
  window.MathJax = {
    chtml: { matchFontHeight: false },
    options: {
      ignoreHtmlClass: "page",
      processHtmlClass: "math",
      enableMenu: false,
      menuOptions: { settings: { assistiveMml: !matchMedia("print").matches } },
    },
    startup: {
      pageReady() {
        keepPunctuation(document);
        document.body.style.display = "none"; // or it is laid out again and again
        return MathJax.startup.defaultPageReady().then(resolve, reject);
      },
    },
  };
}).then(async () => {
  document.body.style.display = "";
  const images = [...document.images].map((image) => image.decode());
  await Promise.allSettled([...images, ...[...document.fonts].map((font) => font.load())]);
});
