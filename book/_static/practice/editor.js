// A textarea for code: numbered lines, indenting, and a Tab key that never traps.
import { element } from "./dom.js";

const INDENT = "    ";
// Without these, a phone corrects names and curls quotes.
const VERBATIM = {
  autocapitalize: "off",
  autocomplete: "off",
  autocorrect: "off",
  spellcheck: "false",
  translate: "no",
  wrap: "off",
};

export function editor({ label, helpId, indents, onEdit, onSubmit }) {
  const names = { "aria-label": label, "aria-describedby": helpId };
  const area = element("textarea", { ...VERBATIM, ...names });
  const numbers = element("div", { class: "practice-numbers", "aria-hidden": "true" });

  function fit() {
    const lines = area.value.split("\n").length;
    area.rows = Math.max(lines + 1, 4);
    while (numbers.childElementCount > lines) numbers.lastChild.remove();
    for (let n = numbers.childElementCount + 1; n <= lines; n++)
      numbers.append(element("div", {}, n));
  }

  area.addEventListener("input", () => {
    fit();
    onEdit(area.value);
  });
  area.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    onSubmit();
  });
  if (indents) helpToIndent(area);

  return {
    root: element("div", { class: "practice-editor" }, numbers, area),
    show(text) {
      if (area.value !== text) area.value = text;
      fit();
    },
    replaceAll: (text) => replace(area, 0, area.value.length, text),
    mark(line) {
      numbers.querySelector(".practice-failing")?.removeAttribute("class");
      numbers.children[line - 1]?.classList.add("practice-failing");
    },
  };
}

// As if typed. Only execCommand leaves the change in the browser's history for undo.
function replace(area, start, end, text) {
  area.focus();
  area.setSelectionRange(start, end);
  document.execCommand(text ? "insertText" : "delete", false, text);
}

const lineStart = (area, place) => area.value.slice(0, place).lastIndexOf("\n") + 1;

function helpToIndent(area) {
  // Tab passes through until the student clicks or types here, and again after Escape.
  let editing = false;
  for (const type of ["click", "input"]) area.addEventListener(type, () => (editing = true));
  area.addEventListener("blur", () => (editing &&= document.activeElement === area));
  area.addEventListener("keydown", (event) => {
    if (event.key === "Escape") editing = false;
    else if (event.key.startsWith("Arrow")) editing = true;
    else if (event.key === "Tab" && editing && !event.ctrlKey && !event.altKey) {
      event.preventDefault();
      shift(area, event.shiftKey);
    }
  });

  // Not keydown, in which a phone's keyboard does not name its keys.
  area.addEventListener("beforeinput", (event) => {
    const { selectionStart: start, selectionEnd: end } = area;
    const before = area.value.slice(lineStart(area, start), start);
    const spaces = before.match(/^ */)[0];
    const opens = /^[^#]*:\s*(#.*)?$/.test(before);
    if (!event.cancelable) return;
    if (event.inputType === "insertLineBreak" && (spaces || opens)) {
      event.preventDefault();
      replace(area, start, end, `\n${spaces}${opens ? INDENT : ""}`);
    } else if (event.inputType === "deleteContentBackward" && start === end) {
      if (!before || before !== spaces) return;
      event.preventDefault();
      replace(area, start - (spaces.length % INDENT.length || INDENT.length), end, "");
    }
  });
}

// Indent at the cursor, or move the selected lines in or out.
function shift(area, outward) {
  const { selectionStart: start, selectionEnd: end, value } = area;
  const first = lineStart(area, start);
  if (start === end && !outward)
    return replace(area, start, end, INDENT.slice((start - first) % INDENT.length));
  const last = `${value}\n`.indexOf("\n", Math.max(start, end - 1));
  const old = value.slice(first, last);
  const moved = outward ? old.replace(/^( {1,4}|\t)/gm, "") : old.replace(/^(?=.)/gm, INDENT);
  if (moved === old) return;
  replace(area, first, last, moved);
  const cursor = Math.max(first, end + moved.length - old.length);
  area.setSelectionRange(start === end ? cursor : first, cursor);
}
