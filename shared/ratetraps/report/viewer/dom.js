// Helpers for building elements. Strings only ever become text, never markup.
"use strict";
var rtv = globalThis.rtv ?? {}; // the one global, which all of the viewer's scripts share

{
  function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children.filter((child) => child !== null && child !== false && child !== ""));
    return node;
  }

  /** `name` is a tag and its classes, as in "div.row.note". Each class gets the prefix "rtv-". */
  function make(create, name, attributes, children) {
    const [tag, ...classes] = name.split(".");
    const node = create(tag);
    node.classList.add(...classes.map((word) => `rtv-${word}`));
    return fill(node, attributes, children);
  }

  rtv.html = (name, attributes = {}, ...children) =>
    make((tag) => document.createElement(tag), name, attributes, children);

  rtv.svg = (name, attributes = {}, ...children) =>
    make((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), name, attributes, children);

  /** A button that is off keeps the focus, which a `disabled` one would lose. */
  rtv.button = (name, attributes, action, ...children) => {
    const button = rtv.html(name, { type: "button", ...attributes }, ...children);
    button.addEventListener("click", () => button.ariaDisabled !== "true" && action());
    return button;
  };

  /** A titled panel whose body scrolls, by keyboard too. */
  rtv.panel = (name, title, body, label) => {
    fill(body, { tabindex: 0, "aria-label": label }, []);
    body.classList.add("rtv-scroll");
    return rtv.html(`div.panel.${name}`, {}, rtv.html("div.title", {}, ...title), body);
  };

  /** Scroll `box` so that its children from `first` to `last` are in view. The page stays put. */
  rtv.reveal = (box, first, last = first) => {
    if (!first) return;
    const [top, bottom] = [first.offsetTop, last.offsetTop + last.offsetHeight];
    const margin = Math.max(0, Math.min(48, (box.clientHeight - (bottom - top)) / 2));
    box.scrollTop = Math.min(top - margin, Math.max(box.scrollTop, bottom + margin - box.clientHeight));
  };

  /** Run `actions[key]` when a key is pressed with the focus inside `root`. With `whenInView`, it is
   * enough that `root` is on the screen, and that nothing else takes the keys. */
  rtv.onKeys = (root, actions, { whenInView = false } = {}) =>
    document.addEventListener("keydown", (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(actions, event.key)) return;
      const { top, bottom, height } = root.getBoundingClientRect();
      const isFree = !event.target.closest(".rtv, textarea, select, input:not([type=radio], [type=checkbox])");
      const isInView = height > 0 && top < innerHeight && bottom > 0;
      if (!root.contains(event.target) && !(whenInView && isFree && isInView)) return;
      event.preventDefault();
      event.stopPropagation();
      actions[event.key]();
    }, true);
}
