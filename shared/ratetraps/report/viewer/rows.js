// The rows of a timeline. Each request has a column, and each row names its request too.
"use strict";
var rtv = globalThis.rtv ?? {};

rtv.rowsPanel = (columns) => {
  const { html } = rtv;
  const MAX_COLUMNS = 4; // with more, only the names tell the requests apart
  const lanes = columns.length <= MAX_COLUMNS ? columns : [];
  const list = html("div.rows", { role: "list" });

  function rowElement(row) {
    const inside = ["inner", "nested", "script-output"].includes(row.kind);
    const text = html("span.text", {}, row.text);
    if (row.marked) text.append(html("span.flag", {}, "✕ went wrong here"));
    const cell = html("div.cell", {}, row.column && !inside ? rtv.chip(row.column) : null, text);
    cell.style.setProperty("--lane", Math.max(0, lanes.findIndex(({ name }) => name === row.column)));
    const classes = [row.kind, inside && "inside", row.marked && "marked"];
    return html(
      ["div.row", ...classes.filter(Boolean)].join("."),
      { role: "listitem" },
      html("span.time", {}, inside ? "" : row.time),
      cell,
    );
  }

  const headings = lanes.length
    ? lanes.map(({ name, title }) => html("span.lane", {}, html("span.long", {}, title), html("span.short", {}, name)))
    : [html("span.lane", {}, columns.length ? "server (B2 is the second request in server B)" : "")];
  const title = [html("span.time", {}, "time"), html("span.lanes", {}, ...headings)];
  const element = rtv.panel("timeline", title, list, "Timeline");
  const legend = html("div.legend", {}, "~1 means about 1. <0:00> is a stored timestamp. With ms, it is stored in milliseconds.");
  element.dataset.lanes = lanes.length;
  element.append(legend);

  return {
    element,
    /** Returns the rows' elements. */
    setRows(rows) {
      list.replaceChildren(...rows.map(rowElement));
      legend.hidden = !rows.some(({ text }) => /~-?\d|<-?[\d.]+(:\d\d| days)/.test(text));
      return [...list.children];
    },
    reveal: (row) => rtv.reveal(list, row),
  };
};

/** The name of a server or of a request, such as A or B2. */
rtv.chip = (name) => rtv.html("span.chip", { "data-server": name[0] }, name);
