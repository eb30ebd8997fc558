// Runs the self-check in Pyodide, away from the page, so that it can be stopped.

let check;

async function start({ folder, wheel, program, setup }) {
  const [{ loadPyodide }, { default: createPyodideModule }, numpy] = await Promise.all([
    import(`${folder}pyodide.js`),
    import(`${folder}pyodide.asm.js`),
    fetch(folder + wheel),
  ]);
  if (!numpy.ok) throw Error(`${wheel}: error ${numpy.status}`);
  const quiet = () => {};
  const python = await loadPyodide({ indexURL: folder, createPyodideModule, stderr: quiet });
  python.unpackArchive(await numpy.arrayBuffer(), "wheel");
  const globals = python.toPy({ __name__: "checker" });
  python.runPython(program, { globals });
  check = globals.get("Checker")(setup);
}

onmessage = async ({ data }) => {
  try {
    postMessage({ result: check ? JSON.parse(check(JSON.stringify(data))) : await start(data) });
  } catch (error) {
    postMessage({ error: String(error.message ?? error).trim().split("\n").at(-1) });
  }
};
