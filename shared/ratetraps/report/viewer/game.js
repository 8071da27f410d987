// The visitor is the scheduler. Each move follows an edge of a tree that game_tree.py recorded.
"use strict";
var rtv = globalThis.rtv ?? {};

rtv.game = (root, data) => {
  const { html, button } = rtv;
  const FAULTS = {
    kill: { key: "k", label: (name) => `Kill ${name}`, advice: "or kill a server", question: "Kill which server?" },
    lose: {
      key: "l",
      label: (name) => `Lose ${name}'s reply`,
      advice: "or run a step and lose its reply",
      question: "Lose which server's reply?",
    },
  };
  const fault = FAULTS[data.fault]; // a game may have none
  const names = data.bug.nodes[0].servers.map(({ name }) => name);
  let side = "bug";
  let path = []; // the nodes from the start to now
  let faultKeyPressed = false;

  const rows = rtv.rowsPanel(names.map((name) => ({ name, title: `server ${name}` })));
  const source = rtv.sourcePanel();
  const keys = rtv.keysPanel();
  const servers = names.map(serverControls);
  const sides = {
    bug: button("button", {}, () => start("bug"), "The bug"),
    fix: button("button", {}, () => start("fix"), "The fix"),
  };
  const undoButton = button("button", { "aria-keyshortcuts": "u" }, undo, "Undo");
  const restartButton = button("button", { "aria-keyshortcuts": "r" }, () => start(side), "Restart");
  const onward = button("button.primary", {}, () => start(path.at(-1).win ? "fix" : side));
  const message = html("span.message");
  const spoken = html("div.spoken", { role: "status" });
  const prompt = html("div.prompt", {}, message, onward);

  root.ariaLabel = `Game: ${data.goal}`;
  root.append(
    html("div.head", {}, html("span.goal", {}, data.goal)),
    // Nothing above or beside the moves changes its size, so a second tap never hits another button.
    html("div.servers", {}, ...servers.map(({ element }) => element)),
    prompt,
    html(
      "div.controls",
      {},
      undoButton,
      restartButton,
      html("span.switch", { role: "group", "aria-label": "Play against" }, sides.bug, sides.fix),
      html("span.aside.shortcuts", {}, `keys: a, b, ${fault ? `${fault.key} then a or b, ` : ""}u, r`),
    ),
    html(
      "div.panels",
      {},
      html("div.side", {}, rows.element),
      html("div.side", {}, source.element, keys.element),
    ),
    spoken,
  );
  const actions = {
    ...Object.fromEntries(
      names.map((name) => [name.toLowerCase(), () => move(faultKeyPressed ? data.fault : "step", name)]),
    ),
    ...(fault && { [fault.key]: () => askForServer(!faultKeyPressed), Escape: () => askForServer(false) }),
    u: undo,
    r: () => start(side),
  };
  rtv.onKeys(root, actions, { whenInView: true });
  start("bug");
  spoken.textContent = "";

  function serverControls(name) {
    const next = html("span.next");
    const step = button("button.step", {}, () => move("step", name), html("span.verb", {}, `▶ Run ${name}`), next);
    const harm = button("button.fault", {}, () => move(data.fault, name), fault?.label(name) ?? "");
    harm.hidden = !fault;
    return { name, next, step, harm, element: html("div.server", { "data-server": name }, step, harm) };
  }

  function start(chosen) {
    if (document.activeElement === onward) servers[0].step.focus(); // since it is about to be hidden
    side = chosen;
    source.setSource(data[side].source);
    goTo([data[side].nodes[0]]);
  }

  function askForServer(isAsking) {
    faultKeyPressed = isAsking && canHarm(path.at(-1));
    show();
    spoken.textContent = message.textContent;
  }

  function canHarm(node) {
    return names.some((name) => node.moves[`${data.fault} ${name}`]);
  }

  function move(action, name) {
    const index = path.at(-1).moves[`${action} ${name}`];
    if (index) goTo([...path, data[side].nodes[index]]);
  }

  function undo() {
    if (document.activeElement === onward) undoButton.focus();
    if (path.length > 1) goTo(path.slice(0, -1));
  }

  function goTo(nodes) {
    [path, faultKeyPressed] = [nodes, false];
    show();
    const news = path.at(-1).rows.map(({ column, text }) => `${column ?? ""} ${text}`);
    spoken.textContent = [...news, message.textContent].join(". ");
  }

  function show() {
    const node = path.at(-1);
    servers.forEach(({ name, next, step, harm }, index) => {
      next.textContent = step.title = node.servers[index].next;
      step.ariaDisabled = !node.moves[`step ${name}`];
      harm.ariaDisabled = !node.moves[`${data.fault} ${name}`];
    });
    for (const [name, control] of Object.entries(sides)) control.ariaPressed = name === side;
    undoButton.ariaDisabled = restartButton.ariaDisabled = path.length === 1;

    message.textContent = words(node);
    prompt.dataset.state = node.win ? "won" : isOver(node) ? "held" : faultKeyPressed ? "asking" : "playing";
    onward.hidden = !isOver(node);
    onward.textContent = node.win ? "Now try the fix" : "Try again";

    const elements = rows.setRows(path.flatMap((visited) => visited.rows));
    const added = path.length > 1 ? elements.slice(elements.length - node.rows.length) : [];
    added.forEach((element) => (element.ariaCurrent = "step"));
    rows.reveal(elements.at(-1));
    source.mark(node.servers);
    keys.show(node.snapshot);
  }

  function isOver(node) {
    return Object.keys(node.moves).length === 0;
  }

  function words(node) {
    if (node.win) return `★ You win: ${node.win}.`;
    if (!isOver(node)) {
      if (faultKeyPressed) return `${fault.question} Press a or b, or Escape to cancel.`;
      const opening = path.length > 1 ? "" : side === "bug" ? "You choose the order. " : "This is the fix. ";
      return `${opening}Pick who runs next${canHarm(node) ? `, ${fault.advice}` : ""}.`;
    }
    const endings = data[side].nodes.filter(isOver);
    if (endings.some(({ win }) => win)) return `The promise held this time. ${data.hint}`;
    return `✓ The promise held, as it does in all ${endings.length} ways to play the ${side}.`;
  }

  return { fit: show };
};
