// The Python or TypeScript switch. site.css hides the other language's passages.
"use strict";

(() => {
  const KEY = "ratetraps-language";

  function show() {
    const language = localStorage.getItem(KEY) === "ts" ? "ts" : "py";
    document.documentElement.dataset.language = language;
    const button = document.querySelector(`.language-switch [value=${language}]`);
    if (button) button.checked = true;
  }

  document.addEventListener("change", ({ target }) => {
    if (!target.closest(".language-switch")) return;
    localStorage.setItem(KEY, target.value);
    show();
  });
  show();
  document.addEventListener("DOMContentLoaded", show);
  window.addEventListener("pageshow", show); // the Back button restores a page as it was left
})();
