// The navigation is longer than the screen. This scrolls it to the current page.
"use strict";

(() => {
  const list = document.querySelector(".sidebar-scroll");
  const current = list.querySelector(".current-page");
  if (!current) return;
  const offset = current.getBoundingClientRect().top - list.getBoundingClientRect().top;
  list.scrollTo({ top: offset - list.clientHeight / 2, behavior: "instant" });
})();
