// The file's source, with the lines at which requests are.
"use strict";
var rtv = globalThis.rtv ?? {};

/** `aboutChanges` is said of each line that differs between a trap's bug and its fix. */
rtv.sourcePanel = (aboutChanges) => {
  const { html } = rtv;
  const name = html("span.file");
  const where = html("span.aside");
  const code = html("div.code", { role: "group" });
  const legend = html("div.legend.changes");
  const element = rtv.panel("source", [name, where], code, "Source");
  let [shown, marked] = [null, []];
  element.append(legend);

  function coloured(text, parts) {
    const characters = [...text];
    return parts.map(([length, colour]) => {
      const part = characters.splice(0, length).join("");
      return colour ? html(`span.${colour}`, {}, part) : part;
    });
  }

  return {
    element,

    setSource(source) {
      if (source === shown) return;
      shown = source;
      name.textContent = source.name;
      code.replaceChildren();
      source.lines.forEach((text, index) => {
        const number = html("span.number", { "aria-hidden": true }, String(index + 1));
        const parts = html("span.text", {}, ...coloured(text, source.colours[index]));
        const line = html("div.line", {}, html("span.who"), number, parts);
        line.classList.toggle("rtv-differs", source.changed.includes(index + 1));
        line.classList.toggle("rtv-gap", source.gaps.includes(index + 1));
        line.style.setProperty("--indent", `${text.search(/\S|$/)}ch`); // a wrapped line hangs from it
        code.append(line);
      });
      legend.hidden = !source.changed.length && !source.gaps.length;
      legend.textContent = `Blue: the request is here. Yellow: ${aboutChanges}.`;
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

    /** Scroll to the last of the lines that differ. Earlier ones are mostly imports. */
    revealChange: () => rtv.reveal(code, [...code.querySelectorAll(".rtv-differs, .rtv-gap")].at(-1)),
  };
};
