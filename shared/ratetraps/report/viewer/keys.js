// The keys in Redis, with their values and TTLs, and a word on each that has just changed.
"use strict";
var rtv = globalThis.rtv ?? {};

rtv.keysPanel = () => {
  const { html } = rtv;
  const when = html("span.aside");
  const list = html("div.keys", { role: "list" });
  const remark = (text) => html("div.remark", { role: "listitem" }, text);

  const keyElement = ({ name, value, ttl, change }) =>
    html(
      "div.key",
      { role: "listitem", "data-change": change },
      html("span.name", {}, name),
      change && html("span.change", {}, change),
      html(ttl === "no TTL" ? "span.ttl.forever" : "span.ttl", {}, ttl),
      html("span.value", {}, value),
    );

  return {
    element: rtv.panel("redis", ["Keys in Redis", when], list, "Keys in Redis"),

    show(snapshot, caption = "") {
      when.textContent = caption;
      if (!snapshot) return list.replaceChildren(remark("not recorded"));
      list.replaceChildren(...snapshot.keys.map(keyElement));
      if (snapshot.more) list.append(remark(`and ${snapshot.more} more`));
      if (!snapshot.keys.length) list.append(remark("no keys"));
      rtv.reveal(list, list.querySelector("[data-change]:not([data-change=''])"));
    },
  };
};
