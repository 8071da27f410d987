// The playground in the design notes: one user's requests go to all five models in models.js.
// The buttons are in templates/playground.html.
"use strict";

(() => {
  const SECOND = 1e6;
  const [LIMIT, PERIOD] = [10, 60];
  const SPAN = 120; // seconds in a chart
  const [ABOVE, BELOW] = [60, 40]; // the percent of a chart's height on each side of its axis

  // Each step is a second, and the number of requests sent in it.
  const PRESETS = {
    burst: [
      [59, LIMIT],
      [60, LIMIT],
    ],
    overload: Array.from({ length: 60 }, (_, step) => [2 * step, 1]),
    empty: [],
  };

  const root = document.querySelector(".playground");
  let now; // in seconds
  let lanes;

  function start(steps) {
    now = 0;
    lanes = Object.entries(ALGORITHMS).map(([name, Model]) => ({
      name,
      model: new Model(LIMIT, PERIOD * SECOND),
      starts: [], // when each admitted request goes ahead
      refusals: [],
      latest: [], // the answers to the last requests sent
      sentAt: 0, // when those were sent
    }));
    for (const [second, count] of steps) {
      now = second;
      send(count);
    }
  }

  function send(count) {
    for (const lane of lanes) {
      lane.sentAt = now;
      lane.latest = Array.from({ length: count }, () => lane.model.hit(now * SECOND));
      for (const answer of lane.latest) {
        if (answer.allowed) lane.starts.push(now + answer.wait / SECOND);
        else lane.refusals.push(now);
      }
    }
  }

  // Words

  const clock = (second) => `${Math.floor(second / 60)}:${String(second % 60).padStart(2, "0")}`;
  const seconds = (micros) => `${Math.ceil(micros / SECOND)}\u00a0s`;

  /** About the last requests only. A wait counts down as the clock moves on. */
  function answerWords({ latest, sentAt }) {
    const admitted = latest.filter((answer) => answer.allowed);
    const refused = latest.filter((answer) => !answer.allowed);
    const left = (micros) => micros - (now - sentAt) * SECOND;
    const parts = latest.length ? [`of the ${latest.length} sent at ${clock(sentAt)}:`] : [];
    if (admitted.length) {
      const wait = left(admitted.at(-1).wait);
      const who = admitted.length > 1 ? "the last waits" : "waits";
      parts.push(`✓ ${admitted.length} admitted${wait > 0 ? `, ${who} ${seconds(wait)}` : ""}`);
    }
    if (refused.length) {
      const wait = left(refused[0].retryAfter);
      parts.push(`✗ ${refused.length} refused, ${wait > 0 ? `retry in ${seconds(wait)}` : "may retry now"}`);
    }
    return parts.join("\n") || "no request yet";
  }

  function mostWithin(span, starts) {
    const from = (first) => starts.filter((time) => time >= first && time < first + span).length;
    return Math.max(0, ...starts.map(from));
  }

  // Charts. They are laid out in percent, and not scaled, so that their text never shrinks.

  const firstSecond = () => Math.max(0, Math.ceil((now - SPAN) / 30) * 30);
  const across = (second) => `${2 + (95 * (second - firstSecond())) / SPAN}%`;
  const line = (kind, second, y1, y2) =>
    `<line class="${kind}" x1="${across(second)}" x2="${across(second)}" y1="${y1}%" y2="${y2}%"/>`;
  const ticks = () => [0, 30, 60, 90, 120].map((offset) => firstSecond() + offset);

  function perSecond(times) {
    const counts = new Map();
    for (const time of times) counts.set(time, (counts.get(time) ?? 0) + 1);
    return [...counts].filter(([time]) => time >= firstSecond() && time <= firstSecond() + SPAN);
  }

  function chart(lane) {
    // The square root keeps one request visible beside a burst.
    const height = (count, most) => most * Math.sqrt(Math.min(1, count / LIMIT));
    const marks = [
      ...ticks().map((second) => line("grid", second, 0, ABOVE + BELOW)),
      `<line class="grid" x1="0" x2="100%" y1="${ABOVE}%" y2="${ABOVE}%"/>`,
      line("now", now, 0, ABOVE + BELOW),
      ...perSecond(lane.starts).map(([second, count]) =>
        line(second > now ? "waiting" : "admitted", second, ABOVE - 2, ABOVE - height(count, ABOVE)),
      ),
      ...perSecond(lane.refusals).map(([second, count]) =>
        line("refused", second, ABOVE + 3, ABOVE + height(count, BELOW)),
      ),
    ];
    return `<svg class="chart" aria-hidden="true">${marks.join("")}</svg>`;
  }

  function axis() {
    const label = (second) => `<text x="${across(second)}" y="13">${clock(second)}</text>`;
    return `<svg class="axis" height="18" aria-hidden="true">${ticks().map(label).join("")}</svg>`;
  }

  function laneHtml(lane) {
    const figures = {
      "total admitted": lane.starts.length,
      "total refused": lane.refusals.length,
      "most in 5 s": mostWithin(5, lane.starts),
      "room now": lane.model.remaining(now * SECOND),
    };
    const terms = Object.entries(figures).map(([k, v]) => `<div><dt>${k}</dt><dd>${v}</dd></div>`);
    return `<div class="lane" role="group" aria-label="${lane.name}">
      <div class="who"><b>${lane.name}</b><span>${answerWords(lane)}</span></div>
      ${chart(lane)}<dl>${terms.join("")}</dl></div>`;
  }

  function draw() {
    root.querySelector(".rate").textContent = `${LIMIT} requests in ${PERIOD} s`;
    root.querySelector(".clock").textContent = clock(now);
    root.querySelector(".lanes").innerHTML =
      `${lanes.map(laneHtml).join("")}<div class="lane">${axis()}</div>`;
  }

  root.addEventListener("click", (event) => {
    const action = event.target.closest("button")?.dataset;
    if (!action) return;
    if (action.preset) start(PRESETS[action.preset]);
    if (action.send) send(Number(action.send));
    if (action.wait) now += Number(action.wait);
    draw();
    const answers = lanes.map((lane) => `${lane.name}: ${answerWords(lane)}`);
    const spoken = action.wait ? [] : answers;
    root.querySelector("[role=status]").textContent = [clock(now), ...spoken].join(". ");
  });

  start(PRESETS.empty);
  draw();
})();
