// Starts the editors. This alone is a classic script, so that it can speak on a file://
// page, where browsers refuse modules and workers.
"use strict";

{
  const main = new URL("page.js", document.currentScript.src);

  document.addEventListener("DOMContentLoaded", () => {
    if (location.protocol !== "file:") return import(main);
    const note = document.createElement("p");
    note.className = "practice practice-panel";
    note.textContent = `You can type and check your answers right here, but not while the
      book is opened as a file. Run “gradbook read”, or run “python -m http.server
      --bind 127.0.0.1” in the site's folder and open the address that it prints.`;
    document.querySelector(".exercise[id^=code-]")?.before(note);
  });
}
