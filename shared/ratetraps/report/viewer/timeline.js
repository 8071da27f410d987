// Steps through one recorded run, row by row.
"use strict";
var rtv = globalThis.rtv ?? {};

rtv.timeline = (root, data) => {
  const { html, button } = rtv;
  const last = data.rows.length - 1;
  const files = [data.source, ...data.others];
  const broken = data.verdict === "broken";
  const hasSource = data.source.lines.some(Boolean); // a live app has none, and its keys are not recorded
  let current = 0;

  const rows = rtv.rowsPanel(data.columns);
  const source = rtv.sourcePanel(broken ? "where the fix changes the code" : "what the fix changed");
  const keys = rtv.keysPanel();
  const chart = data.chart && rtv.chartPanel(data.chart, `Allowed: ${data.allowed}. Happened: ${data.happened}.`);
  const elements = rows.setRows(data.rows);
  elements.forEach((element, index) => element.addEventListener("click", () => go(index)));

  const moves = {
    Home: () => go(0),
    ArrowLeft: () => go(current - 1),
    ArrowRight: () => go(current + 1),
    End: () => go(last),
  };
  const control = (name, text, key) => button(name, { "aria-keyshortcuts": key }, moves[key], text);
  const back = [control("button", "First", "Home"), control("button", "Back", "ArrowLeft")];
  const forward = [control("button.primary", "Next", "ArrowRight"), control("button", "Last", "End")];
  const position = html("span.position");
  const spoken = html("div.spoken", { role: "status" });
  const fact = (title, text) => html("div.fact", {}, html("span.label", {}, title), text);
  const ending = html(
    broken ? "div.ending.bad" : "div.ending.good",
    {},
    data.allowed && fact(data.counted ? "Allowed" : "Goal", data.allowed),
    fact("Happened", data.happened),
  );

  root.ariaLabel = `Timeline of ${data.source.name}. The left and right arrow keys step through it`;
  root.append(
    html(
      "div.head",
      {},
      html(broken ? "span.badge.bad" : "span.badge.good", {}, `${broken ? "✕" : "✓"} ${data.promise} ${data.verdict}`),
      html("span.detail", {}, html("b", {}, `${data.title}. `), data.detail),
    ),
    html("div.controls", {}, ...back, ...forward, position, html("span.aside.shortcuts", {}, "click here, then use ← → Home End")),
    html(
      "div.panels",
      {},
      html("div.side", {}, rows.element, chart?.element ?? null),
      hasSource ? html("div.side", {}, source.element, keys.element) : null,
    ),
    ending,
    spoken,
  );
  rtv.onKeys(root, moves);
  show();

  function go(index) {
    current = Math.max(0, Math.min(last, index));
    show();
    const row = data.rows[current];
    const words = [position.textContent, row.time, row.column, row.text, row.line && `line ${row.line}`];
    if (current === last) words.push(`${data.promise} is ${data.verdict}: ${data.detail}`);
    spoken.textContent = words.filter(Boolean).join(". ");
  }

  function show() {
    const row = data.rows[current];
    const atEnd = current === last;
    elements.forEach((element, index) => {
      element.ariaCurrent = index === current ? "step" : null;
      element.classList.toggle("rtv-later", index > current);
    });
    back.forEach((control) => (control.ariaDisabled = current === 0));
    forward.forEach((control) => (control.ariaDisabled = atEnd));
    position.textContent = `Step ${current + 1} of ${last + 1}`;
    ending.classList.toggle("rtv-pending", !atEnd);

    const inside = elements[current].classList.contains("rtv-inside");
    rows.reveal(elements[current]);
    const place = placeOf(current);
    source.setSource(files[place?.file ?? 0]);
    // At the end, the line at which a request happens to be would read as the line with the bug.
    const showsFix = atEnd && data.source.changed.length + data.source.gaps.length > 0;
    source.mark(place?.column && !showsFix ? [{ name: place.column, line: place.line }] : []);
    if (showsFix) source.revealChange();
    keys.show(data.snapshots[row.snapshot], inside ? "after the whole step" : `at ${row.time}`);
    chart?.show(current);
  }

  /** An answer has no command of its own, so it shows where its request last was. */
  function placeOf(index) {
    const row = data.rows[index];
    if (row.line || row.kind !== "outcome") return row;
    const own = data.rows.slice(0, index).filter(({ column }) => column === row.column);
    return own.findLast(({ kind }) => ["command", "wait", "outcome"].includes(kind));
  }

  return { fit: show };
};
