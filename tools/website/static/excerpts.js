// Sphinx's search takes each result's excerpt from the page's text. This keeps folded answers,
// recordings and the other language out of it.
"use strict";

(() => {
  const other = document.documentElement.dataset.language === "ts" ? ".only-py" : ".only-ts";
  const hidden = `.recording, .playground, .language-switch, ${other}`;
  const htmlToText = Search.htmlToText;

  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    for (const element of page.querySelectorAll(hidden)) element.remove();
    for (const fold of page.querySelectorAll("details")) {
      fold.replaceChildren(fold.querySelector("summary") ?? "");
    }
    return htmlToText(page.documentElement.outerHTML, anchor);
  };

  // A page that was opened from a file may not fetch another.
  DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = location.protocol !== "file:";
})();
