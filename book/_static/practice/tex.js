// A derivation, typed as bare TeX: how it looks, and the Python that carries it.
import { element } from "./dom.js";

export function asPython(name, tex) {
  const text = `\n${tex}\n`;
  const literal = /"""|\0/.test(text) ? JSON.stringify(text) : `r"""${text}"""`;
  return `def ${name}():\n    return ${literal}`;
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

// Each line as it was typed, less the marks that only open or close a display.
const DISPLAY = /\$|\\[()[\]]|\\\\\s*$|\\(begin|end)\{(align|gather|equation|split)[a-z]*\*?\}/g;
const asTyped = (text) => text.split("\n").map((line, k) => [k + 1, line.replace(DISPLAY, "")]);

// Each line as the checker read it, which also understands plain text such as e^-z.
function asRead(rows) {
  const lines = new Map();
  for (const { line, tex, starts } of rows) {
    const before = lines.get(line) ?? "";
    lines.set(line, `${before}${starts ? before && ", \\quad" : "{}="} ${tex}`);
  }
  return [...lines];
}

export function preview() {
  const names = { role: "group", "aria-label": "Your derivation, typeset", tabindex: 0 };
  const root = element("div", { class: "practice-preview", ...names });
  let [shown, failing] = [null, null];

  async function show(text, rows) {
    const lines = rows?.length ? asRead(rows) : asTyped(text);
    if (shown === String(lines) || !window.MathJax?.startup) return;
    shown = String(lines);
    const tex = await (reader ??= makeReader());
    const typeset = (line) => tex.convert(`\\begin{aligned}{}${line}\n\\end{aligned}`);
    const drawn = lines
      .filter(([, line]) => line.replace(/(?<!\\)%.*/, "").trim())
      .map(([number, line]) => element("div", { "data-line": number }, typeset(line)));
    root.replaceChildren(...drawn);
    MathJax.startup.output.styleSheet(tex); // adds the styles of new symbols
    mark(failing);
  }

  function mark(line) {
    failing = line;
    for (const row of root.children)
      row.classList.toggle("practice-failing", Number(row.dataset.line) === line);
  }

  return { root, show, mark };
}
