// Gives each exercise of the page an editor, with progress and a download around them.
import { load } from "./data.js";
import { element } from "./dom.js";
import { downloader } from "./download.js";
import { workplace } from "./exercise.js";
import { markMenu, meter, pageAt } from "./progress.js";
import { Python } from "./python.js";

const INTRODUCTION = `Type your answers into the boxes, and check them here: the imports are
  done for you. The first use fetches Python, about 19 MB. Your work stays in this browser
  and is sent nowhere, so download it to keep it or to hand it in.`;
const NO_RUNTIME = `This copy of the book was built without the Python that checks answers
  in the page. Type them here if you like, then download the notebook and check them there.`;

const { pages, runtime } = await load("contents");
const page = pageAt(location);
markMenu(pages);
if (pages[page]) addEditors(await load(page));

function addEditors(exercises) {
  const python = runtime && new Python(page, runtime);
  const work = new Map();
  const panel = (...words) =>
    element(
      "div",
      { class: "practice practice-panel" },
      ...words,
      meter("This page", pages[page]),
      meter("The book", Object.values(pages).flat()),
      downloader(page, work),
    );

  const statements = [];
  for (const exercise of exercises) {
    const place = workplace(exercise, work, python);
    const statement = document.getElementById(exercise.label);
    if (!statement) continue; // an earlier part, which is answered on another page
    const stub = statement.nextElementSibling;
    stub.after(place);
    stub.classList.add("practice-stub"); // last, so that any failure leaves it in sight
    statements.push(statement);
  }
  statements[0].before(panel(element("p", {}, python ? INTRODUCTION : NO_RUNTIME)));
  statements.at(-1).parentNode.append(panel());
}
