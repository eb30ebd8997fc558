// The place where one exercise is answered: its editor, its buttons and its verdict.
import { Answer, watch } from "./answers.js";
import { button, element, say } from "./dom.js";
import { editor } from "./editor.js";
import { asPython, preview } from "./tex.js";

const PAUSE = 200; // milliseconds from the last key to the preview
const TROUBLES = {
  refused: `Not saved: this browser's storage is full or turned off. Download your answers
    before you leave this page.`,
  conflict: "Not saved: this answer was also changed in another tab.",
};

// `work` holds every exercise's answer and code, and this one adds its own.
export function workplace(exercise, work, python) {
  const { name, stub, tex, earlier, seconds, note } = exercise;
  const answer = new Answer(name, stub);
  const code = () => (tex ? asPython(name, answer.text) : answer.text);
  const cells = () => [...earlier, name].map((part) => [part, work.get(part).code()]);
  work.set(name, { answer, code });

  const canCheck = Boolean(python && seconds);
  const keys = [canCheck && "Ctrl+Enter checks.", !tex && "Tab indents; Esc, then Tab, leaves."];
  const help = element(
    "span",
    { id: `keys-${name}`, class: "practice-keys" },
    keys.filter(Boolean).join(" "),
  );
  const box = editor({
    label: `Your answer to “${exercise.title}”, in ${tex ? "TeX" : "Python"}`,
    helpId: help.id,
    indents: !tex,
    onSubmit: check,
    onEdit(text) {
      answer.edit(text);
      if (canCheck) python.warmUp();
    },
  });
  const typeset = tex ? preview() : null;
  const verdict = verdictBox();
  const tick = element("span", { class: "practice-tick" });
  const trouble = element("span", { role: "alert" });
  const choice = element(
    "span",
    { class: "practice-buttons" },
    button("Keep this version", () => answer.keepOurs()),
    button("Use the other tab's", () => answer.takeTheirs()),
  );
  let checked = null; // the text that the verdict is about, and its failing line
  let running = null; // the text that is being checked, and the way to stop that
  const stop = Object.assign(button("Stop", () => running.stopper.abort()), { hidden: true });

  async function check() {
    const text = answer.text;
    if (!canCheck || running?.text === text) return;
    const run = (running = { text, stopper: new AbortController() });
    const offer = setTimeout(() => (stop.hidden = false), 1000);
    verdict.wait(python.isReady ? "Checking…" : "Starting Python…");
    const found = await python.check(cells(), seconds, run.stopper.signal);
    clearTimeout(offer);
    if (running !== run) return;
    if (document.activeElement === stop) checker.focus();
    [running, stop.hidden] = [null, true];
    checked = { text, line: found.line };
    verdict.show(found);
    if (answer.text === text) typeset?.show(text, found.rows);
    if (found.status !== "not checked") answer.judged(text, found.status === "right");
  }

  // The preview is the checker's own reading, once Python is there to give it.
  let followed = null;
  let pause;
  function followTex() {
    const text = answer.text;
    if (followed === text) return;
    followed = text;
    clearTimeout(pause);
    pause = setTimeout(async () => {
      if (!python?.isReady) typeset.show(text);
      if (!(await python?.started()) || followed !== text) return;
      const { rows } = await python.check(cells(), seconds);
      if (followed === text) typeset.show(text, rows);
    }, PAUSE);
  }

  function startAgain() {
    if (answer.text !== stub && confirm("Replace your answer with the starting text?"))
      box.replaceAll(stub);
  }

  watch(() => {
    const isCurrent = checked?.text === answer.text;
    box.show(answer.text);
    for (const view of [box, typeset]) view?.mark(isCurrent ? checked.line : null);
    if (tex) followTex();
    verdict.outdate(Boolean(checked) && !isCurrent);
    say(tick, answer.isRight ? "✓ Right" : "");
    say(trouble, TROUBLES[answer.trouble] ?? "");
    choice.hidden = answer.trouble !== "conflict";
  });

  const checker = button("Check", check);
  checker.className = "practice-check";
  const buttons = [canCheck ? checker : "", button("Start again", startAgain), stop, tick, help];
  return element(
    "div",
    { class: "practice", role: "group", "aria-label": exercise.title, "data-name": name },
    box.root,
    typeset?.root ?? "",
    element("div", { class: "practice-buttons" }, ...buttons),
    element("div", { class: "practice-trouble" }, trouble, choice),
    element("p", { class: "practice-note" }, note),
    verdict.root,
  );
}

// Only the verdict's sentence is announced. Its numbers follow, to be read at leisure.
function verdictBox() {
  const sentence = element("p", { role: "status" });
  const numbers = element("pre", { tabindex: 0, hidden: "" });
  const age = element("p", { class: "practice-note" });
  const root = element("div", { class: "practice-verdict" }, sentence, numbers, age);

  function fill(status, words, details) {
    root.dataset.status = status;
    sentence.replaceChildren(...words);
    numbers.textContent = details;
    numbers.hidden = !details;
  }

  return {
    root,
    wait: (words) => fill("waiting", [words], ""),
    show({ status, message, details = "" }) {
      const head = element("strong", {}, `${status[0].toUpperCase()}${status.slice(1)}. `);
      const pieces = message.split(/`([^`]*)`/);
      fill(status, [head, ...pieces.map((p, k) => (k % 2 ? element("code", {}, p) : p))], details);
    },
    outdate: (isOld) => say(age, isOld ? "You have changed your answer since this check." : ""),
  };
}
