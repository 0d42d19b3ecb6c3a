// The viewer draws into #app, says when it is ready, and is then told which replay to fetch.
{
  const app = document.body.appendChild(document.createElement("div"));
  app.id = "app";
  app.dataset.view = "replay";
}

window.acquireVsCodeApi = () => ({
  postMessage({ type }) {
    const { name, replay } = document.body.dataset;
    if (type === "ready") window.postMessage({ type: "open", name, url: replay }, location.origin);
  },
});
