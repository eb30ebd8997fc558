// A derivation, typed as bare TeX: how it looks, and the Python that carries it.
import { element } from "./dom.js";

const PAUSE = 200; // milliseconds after the last key

export function asPython(name, tex) {
  const fitsRawString = !/"""|"$|\\$|[\0\r]/.test(tex);
  return `def ${name}():\n    return ${fitsRawString ? `r"""${tex}"""` : JSON.stringify(tex)}`;
}

// A reader of its own, with no macro that makes a link, sets a style or defines another,
// so that what is typed cannot reach the rest of the page.
let reader;
async function makeReader() {
  await MathJax.startup.promise;
  await MathJax.loader.load("[tex]/boldsymbol");
  const { TeX } = MathJax._.input.tex_ts;
  const InputJax = new TeX({ packages: ["base", "ams", "boldsymbol", "noundefined"] });
  InputJax.preFilters.add(({ math }) => {
    math.math = math.math.replace(/\\(mmlToken|label|ref|eqref)(?![a-zA-Z])/g, "\\text{$1}");
  });
  const { mathjax } = MathJax._.mathjax;
  return mathjax.document(document, { InputJax, OutputJax: MathJax.startup.output });
}

export function preview() {
  const names = { role: "group", "aria-label": "Your derivation, typeset", tabindex: 0 };
  const root = element("div", { class: "practice-preview", ...names });
  let [shown, failing, timer] = [null, null, null];

  async function draw() {
    const tex = await (reader ??= makeReader());
    const rows = shown.split("\n").map((line, k) => {
      if (!line.trim()) return "";
      const row = element("div", { "data-line": k + 1 });
      row.append(tex.convert(aligned(line), { display: true }));
      return row;
    });
    root.replaceChildren(...rows);
    MathJax.startup.document.reset().updateDocument(); // adds the new glyphs' styles
    mark(failing);
  }

  function mark(line) {
    failing = line;
    for (const row of root.children)
      row.classList.toggle("practice-failing", Number(row.dataset.line) === line);
  }

  function show(text) {
    if (text === shown) return;
    shown = text;
    clearTimeout(timer);
    timer = setTimeout(draw, PAUSE);
  }

  return { root, show, mark };
}

const aligned = (line) => `\\begin{aligned}${line}\n\\end{aligned}`;
