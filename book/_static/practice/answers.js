// Keeps answers in the browser's storage, which other tabs share and which may fail.
import { SITE } from "./data.js";

// One host can have several books.
const key = (kind, name) => `gradbook:${SITE.pathname}:${kind}:${name}`;
const opened = new Map();
const watchers = [];

function read(kind, name) {
  try {
    return localStorage.getItem(key(kind, name));
  } catch {
    return null;
  }
}

function write(kind, name, text) {
  try {
    localStorage.setItem(key(kind, name), text);
    return true;
  } catch {
    return false;
  }
}

export class Answer {
  trouble = null; // why the text is not saved: "refused" or "conflict"
  #stored; // what was in storage when this tab last read or wrote it
  #passed = null; // the text that was last found right

  constructor(name, stub) {
    this.name = name;
    this.#stored = read("answer", name);
    this.text = this.#stored ?? stub;
    opened.set(name, this);
  }

  get isRight() {
    const passed = [this.#passed, read("passed", this.name)];
    return Boolean(this.text) && passed.includes(this.text);
  }

  edit(text) {
    this.text = text;
    this.downloaded = false;
    if (this.#elsewhere() !== null) this.trouble = "conflict";
    else if (write("answer", this.name, text)) [this.#stored, this.trouble] = [text, null];
    else this.trouble = "refused";
    announce();
  }

  judged(text, isRight) {
    if (isRight) this.#passed = text;
    else if (this.#passed === text) this.#passed = null;
    if (isRight || read("passed", this.name) === text)
      write("passed", this.name, isRight ? text : "");
    announce();
  }

  // Follow another tab, unless that would lose what was typed in this one.
  refresh() {
    if (this.#elsewhere() === null) return;
    if (this.trouble) this.trouble = "conflict";
    else this.takeTheirs();
  }

  takeTheirs() {
    this.#stored = read("answer", this.name);
    [this.text, this.trouble] = [this.#stored ?? this.text, null];
    announce();
  }

  keepOurs() {
    this.#stored = read("answer", this.name);
    this.edit(this.text);
  }

  // What another tab has saved since, if anything.
  #elsewhere() {
    const now = read("answer", this.name);
    return now === this.#stored ? null : now;
  }
}

// For any exercise of the book, on this page or not.
export function isRight(name) {
  if (opened.has(name)) return opened.get(name).isRight;
  const text = read("answer", name);
  return Boolean(text) && text === read("passed", name);
}

// Call this now, and after every change to any answer.
export function watch(watcher) {
  watchers.push(watcher);
  watcher();
}

function announce() {
  for (const watcher of watchers) watcher();
}

// A tab that sleeps, or that the Back button restores, has missed the storage's events.
for (const type of ["storage", "pageshow", "focus"])
  addEventListener(type, () => {
    for (const answer of opened.values()) answer.refresh();
    announce();
  });

addEventListener("beforeunload", (event) => {
  if ([...opened.values()].some((a) => a.trouble && !a.downloaded)) event.preventDefault();
});
