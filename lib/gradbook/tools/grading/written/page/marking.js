import { ask, Outbox } from "./outbox.js";

const $ = (id) => document.getElementById(id);
const BANK_KEYS = "qwertyuio";
const MOST_COMMENTS = 40;
const STATES = {
  unmarked: "to mark",
  draft: "draft",
  conflict: "in conflict",
  changed: "to mark again",
  marked: "marked",
};

let paper, outbox, timer;
let question, students, comments; // the question in hand, and its class
let code, answer, mark; // the answer in hand, and what the form says

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// The server made this HTML, and escaped all that a student wrote.
async function fill(element, html, open) {
  const box = element.closest("details") ?? element;
  element.innerHTML = html;
  Object.assign(box, { hidden: !html, open: open ?? box.open });
  if (box.open !== false) await typeset(element);
}

const isBusy = () => $("main").ariaBusy === "true";
const lines = () => mark.comment.split("\n").map((line) => line.trim());
const say = (words) => ($("status").textContent = words);
const fold = (id) => $(id).closest("details");

function report(error) {
  const kept = outbox?.waiting.length ? " Your last changes are kept in this browser until then." : "";
  $("alarm").textContent = error ? error.message + kept : "";
  $("alarm").hidden = !error;
  if (error) say("Not saved");
}

async function send() {
  clearTimeout(timer);
  await outbox.send();
  report(null);
}

// No key or click counts while one answer gives way to another.
async function busy(work) {
  $("main").ariaBusy = "true";
  $("comment").readOnly = $("points").readOnly = $("questions").disabled = true;
  await send().then(work).catch(report);
  $("comment").readOnly = $("points").readOnly = $("questions").disabled = false;
  $("main").ariaBusy = "false";
}

// Going from answer to answer

async function count(name) {
  ({ students, comments } = await ask(`question/${name}`));
  const number = (state) => students.filter((row) => row[1] === state).length;
  const rest = ["draft", "conflict", "changed"].filter(number).map((s) => `${number(s)} ${STATES[s]}`);
  $("counts").textContent = [`${number("marked")} of ${students.length} marked`, ...rest].join(" · ");
  Object.assign($("progress"), { max: students.length || 1, value: number("marked") });
}

const place = () => students.findIndex((row) => row[0] === code);

function nextToMark(start) {
  return [...students.slice(start), ...students.slice(0, start)].find((row) => row[1] !== "marked")?.[0];
}

async function openQuestion(name, wanted) {
  await count(name);
  question = paper.questions.find((each) => each.name === name);
  $("questions").value = name;
  await fill($("asked"), question.text);
  await fill($("model"), question.answer);
  $("main").hidden = !students.length;
  if (!students.length) return say("This share has no answers.");
  await open(students.some((row) => row[0] === wanted) ? wanted : (nextToMark(0) ?? students[0][0]));
}

async function step(by) {
  await count(question.name);
  await open(students.at((place() + by) % students.length)[0]);
}

async function skip() {
  await count(question.name);
  const next = nextToMark(place() + 1);
  await open(next ?? code);
  if (!next) say("Every answer to this question is marked.");
}

function turnTo(by) {
  const all = paper.questions;
  return openQuestion(all.at((all.indexOf(question) + by) % all.length).name);
}

async function open(wanted) {
  answer = await ask(`answer/${question.name}/${wanted}`);
  code = wanted;
  history.replaceState(null, "", `#${question.name}/${code}`);
  const last = answer.entries.at(-1);
  const isCurrent = ["marked", "draft"].includes(answer.state);
  const draft = answer.state === "draft" && last.marker === paper.marker ? last : null;
  mark = {
    id: draft?.id ?? crypto.randomUUID(),
    revision: draft?.revision ?? 0,
    replaces: [...(draft?.replaces ?? []), ...answer.heads.filter((id) => id !== draft?.id)],
    ticked: isCurrent ? last.ticked : [],
    points: isCurrent ? last.points : null,
    comment: !isCurrent ? "" : (draft?.comment ?? answer.comment),
  };
  await showAnswer();
  showMark();
  say(isCurrent ? `${answer.state === "draft" ? "Drafted" : "Marked"} by ${last.marker}` : "");
  document.activeElement.blur();
  scrollTo(0, 0);
}

// Drawing

async function showAnswer() {
  $("place").textContent = `Answer ${place() + 1}`;
  $("code").textContent = code;
  $("name").textContent = "";
  $("source").textContent = answer.text;
  $("out-of").textContent = answer.outOf;
  const why = {
    conflict: "These marks were given apart, and differ. Confirm one to settle it.",
    changed: answer.isNew
      ? "The student handed in something new after this was marked."
      : "The points or the rubric changed after this was marked.",
  }[answer.state];
  $("notes").replaceChildren(...[why, ...answer.notes].filter(Boolean).map((note) => make("li", {}, note)));
  $("others").replaceChildren(...(why ? answer.entries : []).map(otherMark));
  $("rubric").replaceChildren(...answer.rubric.map(rubricItem));
  await typeset($("rubric"));
  await fill($("answer"), answer.html);
  await fill($("earlier"), answer.earlier, true);
  await fill($("rest"), answer.rest, answer.kind !== "found");
  showSource($("as-typed").ariaPressed === "true");
}

function showSource(wanted) {
  $("as-typed").ariaPressed = wanted;
  $("source").hidden = !wanted || !answer.text;
  $("answer").hidden = wanted || !answer.text;
}

function otherMark(entry) {
  const points = entry.score ?? entry.points ?? "a mark";
  const ticks = answer.rubric.flatMap((item, k) => (entry.ticked.includes(item.name) ? [k + 1] : []));
  return make(
    "li",
    {},
    make("strong", {}, `${entry.marker} gave ${points}`),
    ticks.length ? ` (ticked ${ticks.join(", ")})` : "",
    make("p", {}, entry.comment),
    make("button", { onclick: () => adopt(entry) }, "Start from this ", make("kbd", {}, "a")),
  );
}

function rubricItem(item, k) {
  const points = make("b", {}, `${item.points < 0 ? "−" : "+"}${Math.abs(item.points)}`);
  const text = make("span", { innerHTML: item.html });
  return make("button", { onclick: () => tick(k) }, make("kbd", {}, k + 1), text, points);
}

function score() {
  if (mark.points !== null || !mark.ticked.length) return mark.points;
  const ticked = answer.rubric.filter((item) => mark.ticked.includes(item.name));
  const total = ticked.reduce((sum, item) => sum + item.points, 0);
  return +Math.min(Math.max(total, 0), answer.outOf).toFixed(2);
}

// `typedIn` is the box that must be left as it is.
function showMark(typedIn) {
  $("state").textContent = STATES[answer.state];
  $("state").className = answer.state;
  $("discard").disabled = !mark.revision;
  answer.rubric.forEach((item, k) => ($("rubric").children[k].ariaPressed = mark.ticked.includes(item.name)));
  if (typedIn !== $("points")) Object.assign($("points"), { value: score() ?? "", ariaInvalid: "false" });
  if (typedIn !== $("comment")) $("comment").value = mark.comment;
  showBank(typedIn === $("comment") ? lines().at(-1) : "");
}

// While a line is being typed, the comments that contain it are offered in its place.
function showBank(typed) {
  const fits = comments.filter((text) => text.toLowerCase().includes(typed.toLowerCase()));
  const buttons = fits.slice(0, MOST_COMMENTS).map((text) => {
    const key = typed ? "" : BANK_KEYS[comments.indexOf(text)];
    const properties = { onclick: () => reuse(text, typed), ariaPressed: lines().includes(text) };
    return make("button", properties, key ? make("kbd", {}, key) : "", make("span", {}, text));
  });
  $("bank").replaceChildren(...buttons);
}

// Marking

function entry(state) {
  const about = { question: answer.question, student: code, answer: answer.checksum, out_of: answer.outOf };
  return { ...mark, ...about, state, marker: paper.marker, time: new Date().toISOString() };
}

function change(fields, typedIn) {
  if (isBusy()) return;
  Object.assign(mark, fields, { revision: mark.revision + 1 });
  mark.comment = mark.comment.slice(0, paper.maxComment);
  answer.state = "draft";
  outbox.put(entry("draft"));
  showMark(typedIn);
  say("Saving");
  clearTimeout(timer);
  timer = setTimeout(() => send().then(() => isBusy() || say("Draft saved"), report), 400);
}

function tick(k) {
  const name = answer.rubric[k]?.name;
  const others = mark.ticked.filter((each) => each !== name);
  if (name) change({ ticked: mark.ticked.includes(name) ? others : [...others, name], points: null });
}

function reuse(text, typed = "") {
  const others = lines().filter((line) => line && line !== text && line !== typed);
  const isIn = !typed && lines().includes(text);
  if (text) change({ comment: (isIn ? others : [...others, text]).join("\n") });
}

function adopt(other) {
  answer.adopted = other;
  const ticked = other.ticked.filter((name) => answer.rubric.some((item) => item.name === name));
  change({ ticked, points: other.score === null ? null : other.points, comment: other.comment });
}

function typePoints() {
  const text = $("points").value.trim().replace(",", ".");
  const isValid = /^(\d+\.?\d{0,2}|\.\d{1,2})$/.test(text) && +text <= answer.outOf;
  $("points").ariaInvalid = !isValid && text !== "";
  change({ points: isValid ? +text : null }, $("points"));
}

function confirm() {
  if (answer.state === "marked") return busy(skip);
  if (score() === null || $("points").ariaInvalid === "true") {
    return say(`Tick the rubric, or give from 0 to ${answer.outOf} points.`);
  }
  const id = crypto.randomUUID();
  outbox.put({ ...entry("done"), id, replaces: [...mark.replaces, mark.id] });
  // If it cannot be sent now, a further change must replace it.
  mark = { ...mark, id: crypto.randomUUID(), revision: 0, replaces: [id] };
  answer.state = "marked";
  busy(skip);
}

function discard() {
  if (!mark.revision) return;
  mark.revision += 1;
  outbox.put(entry("dropped"));
  busy(() => step(0));
}

function enlarge(image) {
  if (!image) return;
  Object.assign($("picture").firstElementChild, { src: image.src, style: "" });
  $("picture").showModal();
}

function enlargeNext() {
  const images = [...$("reading").querySelectorAll("img")].filter((image) => image.checkVisibility());
  const shown = $("picture").open ? $("picture").firstElementChild.src : "";
  enlarge(images[(images.findLastIndex((image) => image.src === shown) + 1) % images.length]);
}

// Keys

const KEYS = {
  Enter: confirm,
  ArrowLeft: () => busy(() => step(-1)),
  ArrowRight: () => busy(() => step(1)),
  n: () => busy(skip),
  "[": () => busy(() => turnTo(-1)),
  "]": () => busy(() => turnTo(1)),
  0: () => change({ points: 0, ticked: [] }),
  f: () => change({ points: answer.outOf, ticked: [] }),
  p: () => ($("points").focus(), $("points").select()),
  c: () => $("comment").focus(),
  d: discard,
  a: () => $("others").firstChild && adopt(answer.entries.at((answer.entries.indexOf(answer.adopted) + 1) % answer.entries.length)),
  v: () => fold("asked").toggleAttribute("open"),
  m: () => fold("model").toggleAttribute("open"),
  x: () => fold("rest").toggleAttribute("open"),
  s: () => showSource($("as-typed").ariaPressed !== "true"),
  z: enlargeNext,
  N: () => paper.hasNames && busy(async () => ($("name").textContent = await ask(`name/${code}`))),
  "?": () => $("help").showModal(),
  ...Object.fromEntries([..."123456789"].map((key, k) => [key, () => tick(k)])),
  ...Object.fromEntries([...BANK_KEYS].map((key, k) => [key, () => reuse(comments[k])])),
};

const press = (key) => answer && !isBusy() && KEYS[key]();

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const hasCommand = event.metaKey || event.ctrlKey !== event.altKey; // both are AltGr
  if (key === "Escape") return target.blur();
  if (document.querySelector("dialog[open]") && !(key === "z" && $("picture").open)) return;
  if (key === "Enter") {
    const isOwn = target.matches("textarea, button, summary, select");
    if ((isOwn && !hasCommand) || event.isComposing) return;
  } else if (hasCommand || target.matches("textarea, input, select") || !Object.hasOwn(KEYS, key)) {
    return;
  }
  event.preventDefault();
  if (!event.repeat || key.startsWith("Arrow")) press(key);
});

addEventListener("click", ({ target, detail }) => {
  const control = target.closest("button, summary");
  if (control?.dataset.key) press(control.dataset.key);
  if (control?.matches(".close")) control.closest("dialog").close();
  if (target.matches(".prose img")) enlarge(target);
  if (detail && !control?.closest("dialog")) control?.blur(); // so that Enter confirms
});

addEventListener("pagehide", () => outbox?.send(true).catch(() => {}));

for (const box of document.querySelectorAll("details")) box.ontoggle = () => box.open && typeset(box);
$("points").oninput = typePoints;
$("comment").oninput = () => change({ comment: $("comment").value }, $("comment"));
$("questions").onchange = () => busy(() => openQuestion($("questions").value));
$("turn").onclick = () => {
  const { style } = $("picture").firstElementChild;
  style.rotate = `${parseInt(style.rotate || 0) + 90}deg`;
};

try {
  paper = await ask("paper");
  outbox = new Outbox(paper);
  document.title = $("title").textContent = `${paper.title}: ${paper.marker}`;
  $("questions").append(...paper.questions.map(({ name, title }) => new Option(title, name)));
  $("comment").maxLength = paper.maxComment;
  $("reveal").hidden = !paper.hasNames;
  const [name, wanted] = location.hash.slice(1).split("/");
  const first = paper.questions.find((each) => each.name === name) ?? paper.questions[0];
  await busy(() => openQuestion(first.name, wanted));
} catch (error) {
  report(error);
}
