// Every change goes first into the browser's storage, and leaves that only when the
// server has it on its disk. What is left is sent by the next page that opens.

export async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("`gradbook mark` has stopped. Start it again, and open its new address.");
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply);
  return reply;
}

export class Outbox {
  constructor(paper) {
    this.prefix = JSON.stringify([paper.id, paper.marker]);
  }

  put(entry) {
    localStorage.setItem(this.prefix + entry.id, JSON.stringify(entry));
  }

  get waiting() {
    return Object.entries(localStorage).filter(([key]) => key.startsWith(this.prefix));
  }

  // With `keepalive`, a request outlives its page.
  async send(keepalive = false) {
    const sent = this.waiting;
    if (!sent.length) return;
    await ask("marks", { method: "POST", body: `[${sent.map(([, text]) => text)}]`, keepalive });
    for (const [key, text] of sent) {
      if (localStorage.getItem(key) === text) localStorage.removeItem(key);
    }
  }
}
