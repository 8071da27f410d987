// Turns each fragment on the page into a viewer, once all of the scripts have run.
"use strict";
var rtv = globalThis.rtv ?? {};

document.addEventListener("DOMContentLoaded", () => {
  for (const root of document.querySelectorAll(".rtv[data-view]")) {
    const data = JSON.parse(root.querySelector("script").textContent);
    root.setAttribute("role", "group");
    root.tabIndex = 0;
    const view = { timeline: rtv.timeline, game: rtv.game }[data.view](root, data);
    // A viewer in a closed <details> or a hidden tab has no size until it is shown.
    new ResizeObserver(view.fit).observe(root);
  }
});
