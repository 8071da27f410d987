// Admitted and refused requests over time, against what the promise allows. chart.py makes the data.
//
// The upper part counts the admissions in the span that was judged. The two strips below it have
// every request of that user, in the span or before it.
"use strict";
var rtv = globalThis.rtv ?? {};

rtv.chartPanel = (chart, description) => {
  const { html, svg } = rtv;
  const [TOP, FLOOR, ADMITTED, REFUSED, HEIGHT] = [18, 84, 101, 118, 144];
  const picture = svg("svg", { role: "img", "aria-label": description, height: HEIGHT });
  const highest = Math.max(1, chart.points.at(-1).count, chart.least, chart.most ?? 0);
  const digits = 9 * String(highest).length; // the room that a count takes, in pixels
  const [LEFT, RIGHT] = [88 + digits, 24 + digits];
  const x = (part) => LEFT + part * (picture.clientWidth - LEFT - RIGHT);
  const y = (count) => FLOOR - (count / highest) * (FLOOR - TOP);

  const label = (left, top, anchor, text, name = "text") =>
    svg(name, { x: left, y: top, "text-anchor": anchor }, text);
  const dot = (left, top) => svg("circle.admitted", { cx: left, cy: top, r: 3.5 });
  const cross = (left, top) => svg("path.refused", { d: `M${left - 3} ${top - 3}l6 6m0-6l-6 6` });

  function axes() {
    return [
      svg("path.axis", { d: `M${x(0) - 8} ${FLOOR}H${x(1) + 8}` }),
      label(LEFT - 14, ADMITTED + 4, "end", "admitted"),
      label(LEFT - 14, REFUSED + 4, "end", "refused"),
      label(x(0) - 8, HEIGHT - 6, "start", chart.start),
      label(x(1) + 8, HEIGHT - 6, "end", chart.end),
    ];
  }

  /** A band over the judged span, between the least and the most that may be admitted in it. */
  function allowed() {
    const [left, right] = [x(chart.since) - 8, x(1) + 8];
    const [top, bottom] = [chart.most === null ? TOP - 10 : y(chart.most), y(chart.least)];
    const bound = (count, text, nudge = 0) => [
      svg("path.bound", { d: `M${x(0) - 8} ${y(count)}H${right}` }),
      label(LEFT - 14, y(count) + 4 + nudge, "end", `${text} ${count}`, "text.strong"),
    ];
    const shapes = [svg("rect.band", { x: left, y: top, width: right - left, height: bottom - top })];
    if (chart.least === chart.most) return [...shapes, ...bound(chart.most, "exactly")];
    const crowding = chart.most === null ? 0 : Math.max(0, 13 - (bottom - top));
    if (chart.most !== null) shapes.push(...bound(chart.most, "at most", -crowding));
    if (chart.least > 0) shapes.push(...bound(chart.least, "at least"));
    return shapes;
  }

  function count(points) {
    const inSpan = points.filter((point) => point.x >= chart.since);
    if (!inSpan.length) return [];
    const steps = inSpan.map((point) => `H${x(point.x)}V${y(point.count)}`).join("");
    const last = inSpan.at(-1);
    return [
      svg("path.count", { d: `M${x(chart.since)} ${FLOOR}${steps}` }),
      dot(x(last.x), y(last.count)),
      label(x(last.x) + 11, y(last.count) + 4, "start", String(last.count), "text.strong"),
    ];
  }

  /** A mark that stands for several requests says how many, if there is room. */
  function strip(points, field, top, mark) {
    const totals = new Map(); // by position
    for (const point of points.filter((point) => point[field])) {
      totals.set(x(point.x), (totals.get(x(point.x)) ?? 0) + point[field]);
    }
    return [...totals].flatMap(([left, total], index, all) => {
      const room = (all[index + 1]?.[0] ?? Infinity) - left > RIGHT;
      const times = total > 1 && room ? [label(left + 6, top + 4, "start", `×${total}`)] : [];
      return [mark(left, top), ...times];
    });
  }

  return {
    element: html(
      "div.panel.chart",
      {},
      html("div.title", {}, chart.title, html("span.aside", {}, "dashed: allowed")),
      picture,
    ),

    /** Draw the requests up to a step of the timeline. */
    show(step) {
      if (!picture.clientWidth) return;
      const points = chart.points.filter((point) => point.step <= step);
      picture.replaceChildren(
        ...allowed(),
        ...axes(),
        ...count(points),
        ...strip(points, "admitted", ADMITTED, dot),
        ...strip(points, "refused", REFUSED, cross),
      );
    },
  };
};
