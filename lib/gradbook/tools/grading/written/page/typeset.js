// Students write these formulas. So only listed packages load: not `html`, which has
// \href and \style, nor `require` and `autoload`, which would fetch it. `safe` takes
// the same powers from \mmlToken.
const PACKAGES = ["ams", "boldsymbol", "braket", "cancel", "color", "configmacros", "mathtools", "newcommand", "noundefined"];

// MathJax makes as many columns as these ask for, which could be a thousand million.
const environments = Object.fromEntries(
  ["alignat", "alignedat", "xalignat", "xxalignat"]
    .flatMap((name) => [name, `${name}*`])
    .map((name) => [name, ["\\begin{aligned}", "\\end{aligned}", 1]]),
);

const ready = new Promise((resolve) => {
  window.MathJax = {
    loader: {
      load: ["input/tex-base", "output/svg", "a11y/assistive-mml", "ui/safe", ...PACKAGES.map((name) => `[tex]/${name}`)],
    },
    tex: { packages: ["base", ...PACKAGES], environments, maxMacros: 1000 },
    svg: { fontCache: "none" },
    options: { safeOptions: { allow: { URLs: "none", classes: "none", cssIDs: "none", styles: "none" } } },
    startup: { typeset: false, pageReady: resolve },
  };
});

// What cannot be typeset stays as it was typed.
window.typeset = async (root) => {
  await ready;
  const formulas = root.querySelectorAll(".math:not(.faulty, :has(*))");
  if (!formulas.length) return;
  // A new parser, so that one student's \renewcommand cannot alter another's answer.
  MathJax.startup.getComponents();
  MathJax.startup.makeMethods();
  if (!document.getElementById("MJX-SVG-styles")) document.head.append(MathJax.svgStylesheet());
  for (const formula of formulas) {
    try {
      const drawn = MathJax.tex2svg(formula.textContent, { display: formula.matches(".display") });
      if (drawn.querySelector("[data-mjx-error]")) throw new Error("bad TeX");
      formula.replaceChildren(drawn);
    } catch {
      formula.classList.add("faulty");
    }
  }
};
