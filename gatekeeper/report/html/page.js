// Slow parts arrive after the page, and a live page asks for itself again.
const REFRESH_MS = 3000;

async function fillParts() {
  for (const place of document.querySelectorAll("[data-part]")) {
    const answer = await fetch(place.dataset.part).catch(() => null);
    if (answer?.ok) place.outerHTML = await answer.text();
    else place.textContent = "This did not load. Reload the page to try again.";
  }
}

async function follow() {
  const main = document.querySelector("main[data-live]");
  if (!main) return;
  await new Promise((resume) => setTimeout(resume, REFRESH_MS));
  const answer = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (answer?.ok) {
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const fresh = page.querySelector("main");
    if (!fresh.isEqualNode(main) && getSelection().isCollapsed) {
      main.replaceWith(fresh);
      document.title = page.title;
      fillParts();
    }
  }
  follow();
}

fillParts();
follow();
