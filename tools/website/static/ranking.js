// Changes Sphinx's search as conf.py does: numbers and names such as X-Forwarded-For count as words.
// Lessons also come first.
"use strict";

(() => {
  const parseQuery = Search._parseQuery;
  let query = "";

  Search._parseQuery = (text) => {
    query = text.toLowerCase().trim();
    const parsed = parseQuery(text);
    const [, searchTerms, , highlightTerms] = parsed;
    for (const number of splitQuery(query).filter((word) => /^\d+$/.test(word))) {
      searchTerms.add(number);
      highlightTerms.add(number);
    }
    for (const name of query.match(/\w+(-\w+){2,}/g) ?? []) {
      searchTerms.add(new Stemmer().stemWord(name.replaceAll("-", "")));
    }
    return parsed;
  };

  Scorer.score = ([page, title, , , score]) => {
    const lesson = page.match(/^traps\/trap0?(\d+)_/);
    if (!lesson) return score;
    const isNamed = [`trap ${lesson[1]}`, lesson[1]].includes(query);
    return score + 20 + (isNamed && !title.includes(" > ") ? 100 : 0);
  };
})();
