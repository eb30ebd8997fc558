// Fonts differ from one machine to the next, so only here is it known what fits.
// Formulas and code grow where there is room. Where there is none, everything shrinks.
function fit(slide) {
  const body = slide.querySelector(".body");
  if (!body) return;
  const figure = body.querySelector(".live");
  if (figure) figure.style.scale = Math.min(body.clientHeight / figure.offsetHeight, 1.2);
  const { style } = body.firstElementChild;
  const overflows = () =>
    body.scrollHeight > body.clientHeight + 1 ||
    [...body.querySelectorAll(WIDE)].some((e) => e.offsetWidth > e.parentElement.clientWidth) ||
    [...body.querySelectorAll("pre")].some((e) => e.scrollWidth > e.clientWidth);
  for (const size of [1.3, 1.15, 1, 0.93, 0.86, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3]) {
    style.setProperty("--growth", Math.max(size, 1));
    style.zoom = Math.min(size, 1);
    if (!overflows()) break;
  }
}

// Live figures are built by the time that the page has loaded.
const loaded = new Promise((resolve) => addEventListener("load", resolve));

window.ready = Promise.all([typeset, loaded]).then(() => {
  const slides = [...document.querySelectorAll(".slide")];
  const [stage, notes] = document.querySelectorAll("main, #speaker-notes");
  const look = document.body.classList;
  const speaker = location.search === "?speaker";
  let partner = speaker ? opener : null;
  let [at, shown] = [0, 0];

  // What each press reveals: a piece, or the next line of a derivation.
  // Sphinx wraps a derivation in a table of one row. A matrix is inside its brackets.
  const ROWS = "mjx-mtable > mjx-table > mjx-itable > mjx-mtr";
  const LINES = `mjx-container[display] > mjx-math > ${ROWS} > mjx-mtd > ${ROWS}`;
  const steps = slides.map((slide) => [...slide.querySelectorAll(`.step, ${LINES} + mjx-mtr`)]);

  function fillNotes() {
    MathJax.typesetClear([notes]);
    notes.replaceChildren(slides[at].querySelector("template").content.cloneNode(true));
    notes.scrollTop = 0;
    keepPunctuation(notes);
    MathJax.typesetPromise([notes]);
  }

  function show(number, count = 0, tell = true) {
    if (!slides[number]) return;
    const isNew = !slides[number].matches(".current");
    slides[at].classList.remove("current");
    [at, shown] = [number, Math.min(count, steps[number].length)];
    slides[at].classList.add("current");
    if (isNew) fit(slides[at]);
    if (isNew) fillNotes();
    steps[at].forEach((step, i) => step.classList.toggle("to-come", i >= shown));
    look.toggle("at-start", at === 0);
    if (location.hash !== `#${at + 1}`) history.replaceState(null, "", `#${at + 1}`);
    if (tell) partner?.postMessage([at, shown], "*"); // a file has no origin to name
  }

  // The address names a slide by its number, or by something that is on it.
  function follow() {
    const name = decodeURIComponent(location.hash.slice(1));
    const target = document.getElementById(name)?.closest(".slide");
    if (target) show(slides.indexOf(target), Infinity);
    else show(slides[name - 1] ? name - 1 : at, 0, slides[at].matches(".current"));
  }

  const on = () => (shown < steps[at].length ? show(at, shown + 1) : show(at + 1));
  const back = () => (shown ? show(at, shown - 1) : show(at - 1, Infinity));
  const actions = {
    ArrowRight: on,
    PageDown: on,
    " ": on,
    ArrowLeft: back,
    PageUp: back,
    ArrowDown: () => show(at + 1, Infinity),
    ArrowUp: () => show(at - 1, Infinity),
    Home: () => show(0),
    End: () => show(slides.length - 1, Infinity),
    n: () => look.toggle("with-notes"),
    s: () => speaker || (partner = open(`?speaker#${at + 1}`, "speaker", "width=1200,height=640")),
    f: () => document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen?.(),
  };

  addEventListener("keydown", (event) => {
    const action = actions[event.key] ?? actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    // A control keeps the keys that work it, but a presenter's remote always turns pages.
    const taken = event.target.closest(event.key === " " ? "button, .live" : ".live");
    if (taken && !event.key.startsWith("Page")) return;
    event.preventDefault();
    action();
  });

  for (const button of document.querySelectorAll("button[data-key]")) {
    button.addEventListener("click", (event) => {
      actions[button.dataset.key]();
      if (event.detail) button.blur(); // or the space bar would press it again
    });
  }

  let start = null;
  stage.addEventListener("pointerdown", (event) => {
    start = event.button || event.target.closest("a, .live") ? null : event;
  });
  stage.addEventListener("pointerup", (event) => {
    if (!start) return;
    const [across, down] = [event.clientX - start.clientX, event.clientY - start.clientY];
    const tapped = Math.hypot(across, down) < 10;
    if (tapped) (event.clientX < stage.clientWidth / 5 ? back : on)();
    else if (event.pointerType !== "mouse" && Math.abs(across) > 40) (across > 0 ? back : on)();
  });

  addEventListener("message", ({ source, data }) => {
    if (source !== partner) return;
    if (data === "where") show(at, shown);
    else show(...data, false);
  });
  addEventListener("hashchange", follow);
  addEventListener("beforeprint", () => {
    look.add("all-slides");
    slides.forEach(fit);
  });
  addEventListener("afterprint", () => look.remove("all-slides"));

  new ResizeObserver(() => {
    const scale = Math.min(stage.clientWidth / 1280, stage.clientHeight / 720);
    stage.style.setProperty("--scale", scale);
  }).observe(stage);
  if (speaker) look.add("speaker", "with-notes");
  follow();
  partner?.postMessage("where", "*");
});
