// Saves the answers as the notebook that an assignment of this page would hand out.
import { load } from "./data.js";
import { button, element, say } from "./dom.js";

// `work` maps each exercise's name to its answer and its code.
export function downloader(page, work) {
  const status = element("span", { role: "status" });

  async function download() {
    const { notebook, places } = await load(`${page}.notebook`);
    for (const [name, { code }] of work) notebook.cells[places[name]].source = code();
    const file = new Blob([JSON.stringify(notebook, null, 1)], {
      type: "application/x-ipynb+json",
    });
    const name = `${page.split("/").at(-1)}-answers.ipynb`;
    element("a", { href: URL.createObjectURL(file), download: name }).click();
    for (const { answer } of work.values()) answer.downloaded = true;
    say(status, "");
  }

  const failed = (error) => say(status, `The download failed (${error.message}). Try again.`);
  const start = button("Download my answers as a notebook", () => download().catch(failed));
  return element("div", { class: "practice-buttons" }, start, status);
}
