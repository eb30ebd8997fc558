// What the build wrote for the editors: see tools/publishing/practice.py.

export const SITE = new URL("../../", import.meta.url);

export async function load(name) {
  const address = new URL(`_static/practice-data/${name}.json`, SITE);
  const response = await fetch(address, { cache: "no-cache" });
  if (!response.ok) throw Error(`${address.pathname}: error ${response.status}`);
  return response.json();
}
