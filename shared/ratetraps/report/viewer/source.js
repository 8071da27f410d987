// The file's source, with the lines at which requests are.
"use strict";
var rtv = globalThis.rtv ?? {};

rtv.sourcePanel = () => {
  const { html } = rtv;
  const name = html("span.file");
  const where = html("span.aside");
  const code = html("div.code", { role: "group" });
  let marked = [];

  return {
    element: rtv.panel("source", [name, where], code, "Source"),

    setSource(source) {
      name.textContent = source.name;
      code.replaceChildren();
      source.lines.forEach((text, index) => {
        const number = html("span.number", { "aria-hidden": true }, String(index + 1));
        const line = html("div.line", {}, html("span.who"), number, html("span.text", {}, text));
        line.style.setProperty("--indent", `${text.search(/\S|$/)}ch`); // a wrapped line hangs from it
        code.append(line);
      });
    },

    /** Each place is `{ name, line }`. Those with no line in the file are left out. */
    mark(places) {
      for (const line of marked) {
        line.removeAttribute("aria-current");
        line.firstChild.replaceChildren();
      }
      const known = places.filter(({ line }) => line && code.children[line - 1]);
      marked = known.map(({ name, line }) => {
        const element = code.children[line - 1];
        element.setAttribute("aria-current", "location");
        element.firstChild.append(rtv.chip(name));
        return element;
      });
      where.textContent = known.map(({ name, line }) => `${name} at line ${line}`).join(", ");
      const inOrder = code.querySelectorAll("[aria-current]");
      rtv.reveal(code, inOrder[0], inOrder[inOrder.length - 1]);
    },
  };
};
