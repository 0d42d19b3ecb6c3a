// Slow parts arrive after the page, and a live page asks for itself again.
const REFRESH_MS = 3000;
const NOT_LOADED = "This did not load. Reload the page to try again.";

async function textAt(address) {
  const answer = await fetch(address).catch(() => null);
  return answer?.ok ? answer.text().catch(() => null) : null;
}

async function fill(address, place, property) {
  const text = await textAt(address);
  if (text === null) place.textContent = NOT_LOADED;
  else place[property] = text;
}

async function fillParts() {
  for (const place of document.querySelectorAll("[data-part]")) {
    await fill(place.dataset.part, place, "outerHTML");
  }
}

// Only the sections that have changed are replaced, so a selection in any other stays.
async function follow(main) {
  const sourcesOf = (parent) => [...parent.children].map((child) => child.outerHTML);
  let sources = sourcesOf(main);
  while ("live" in main.dataset) {
    await new Promise((resume) => setTimeout(resume, REFRESH_MS));
    if (document.hidden) continue;
    const text = await textAt(location.href);
    document.querySelector("#silent").hidden = text !== null;
    if (text === null) continue;
    const page = new DOMParser().parseFromString(text, "text/html");
    const fresh = page.querySelector("main");
    const [before, after] = [sources, (sources = sourcesOf(fresh))];
    if (before.length !== after.length) main.replaceChildren(...fresh.children);
    for (const [place, child] of [...fresh.children].entries()) {
      if (before[place] !== after[place]) main.children[place].replaceWith(child);
    }
    main.toggleAttribute("data-live", "live" in fresh.dataset);
    document.title = page.title;
    await fillParts();
  }
}

follow(document.querySelector("main"));
// A player asks for the parts once it has drawn, so that they do not hold up its first frame.
if (!document.querySelector(".player")) fillParts();
