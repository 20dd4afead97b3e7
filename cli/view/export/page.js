"use strict";
// Names come from the recording, so they only ever reach the page as textContent.
// What is shown follows from the address alone: controls call go(), and show() reads it back. So a
// link, a reload, Back and Forward all give the same view.

const ROW_HEIGHT = 20;
const NARROWEST_PIXELS = 1.5;
const LONGEST_WHOLE_NAME = 60;
const FIRST_SYMBOLS = 20;
const MOST_DETAILS = 8;
const KINDS = ["user", "kernel", "jit", "unnamed", "inlined"];
const HUES = {user: [6, 28], kernel: [190, 30], jit: [100, 50], inlined: [48, 10]};
const NO_EVENT = {name: "any event", samples: 0, lost: 0, stacks: []};

const byId = (id) => document.getElementById(id);
const profile = JSON.parse(byId("profile").textContent);
const {comparison} = globalThis; // from page_diff.js, on a page that compares two recordings
const commands = new Map();
const drawn = new WeakMap();
const view = {shown: FIRST_SYMBOLS};

function hash(text) {
  let sum = 2166136261;
  for (let i = 0; i < text.length; i++) sum = Math.imul(sum ^ text.charCodeAt(i), 16777619);
  return sum >>> 0;
}

// The key names a frame in the address. It is short, and outlasts a new export of the page.
function newFrame(name, object, kind) {
  const frame = {name, label: name, object, kind, key: hash([name, object, kind].join("\n")).toString(36)};
  return frame.function = frame;
}

// A function at one of its lines refers to the function's frame by its number.
const frames = [];
for (let i = 0; i < profile.frames.length; i += 3) {
  const [first, second, kind] = profile.frames.slice(i, i + 3);
  const whole = typeof first === "number" && frames[first];
  frames.push(whole ? {...whole, line: second, label: whole.name + " " + second, key: hash(whole.key + second).toString(36)}
    : newFrame(first, second, KINDS[kind]));
}

function element(tag, text, className) {
  const made = document.createElement(tag);
  made.textContent = text;
  if (className) made.className = className;
  return made;
}

const count = (number) => number.toLocaleString("en-US");
const samplesText = (number) => count(number) + (number === 1 ? " sample" : " samples");
const percent = (weight) => (100 * weight / (view.total.weight || 1)).toFixed(2) + "%";
const origin = (frame) => frame.kind === "inlined" ? "inlined in " + frame.object : frame.object;

function duration(ns) {
  return ns >= 1e9 ? (ns / 1e9).toFixed(2) + " s" : (ns / 1e6).toFixed(2) + " ms";
}

// Template arguments would push a C++ function's own name out of sight.
function shortened(name) {
  if (name.length <= LONGEST_WHOLE_NAME) return name;
  let kept = "";
  let depth = 0;
  for (const part of name.split(/(operator(?:<=>|<<=?|>>=?|[<>]=?)|->|[<>])/)) {
    if (part === "<" && (depth || /[\w ]$/.test(kept))) kept += depth++ ? "" : "<\u2026";
    else if (part === ">" && depth) kept += --depth ? "" : ">";
    else if (!depth) kept += part;
  }
  return depth ? name : kept;
}

function commandFrame(name) {
  if (!commands.has(name)) commands.set(name, newFrame(name, "command", "command"));
  return commands.get(name);
}

// Visits each stack, outermost frame first. page.c describes the encoding.
function eachStack(visit, event = view.event) {
  const data = event.stacks;
  const stack = [];
  let command;
  for (let at = 0; at < data.length;) {
    if (typeof data[at] === "string") command = commandFrame(data[at++]);
    const samples = data[at++];
    const weight = data[at++];
    stack.length = data[at++];
    for (let left = data[at++]; left > 0; left--) stack.push(frames[data[at++]]);
    visit(command, stack, samples, weight);
  }
}

const innermost = (stack, symbol) => stack.map((frame) => frame.function).lastIndexOf(symbol);

// Returns the nodes, each after its parent. The tree of callers starts from `symbol`, or else from
// wherever samples were taken.
function buildTree(ofCallers, symbol, event) {
  const nodes = [];
  const add = (frame, parent) => {
    nodes.push({frame, parent, depth: parent ? parent.depth + 1 : 0, samples: 0, weight: 0, children: null});
    return nodes.at(-1);
  };
  const root = add(newFrame("all", "", "command"), null);
  eachStack((command, stack, samples, weight) => {
    const path = stack.slice(0, symbol ? innermost(stack, symbol) + 1 : stack.length);
    if (!path.length) return;
    if (command.name) path.unshift(command);
    let node = root;
    root.samples += samples;
    root.weight += weight;
    for (const step of ofCallers ? path.reverse() : path) {
      const frame = profile.lines ? step : step.function;
      node.children ??= new Map();
      if (!node.children.has(frame)) node.children.set(frame, add(frame, node));
      node = node.children.get(frame);
      node.samples += samples;
      node.weight += weight;
    }
  }, event);
  if (symbol) root.frame.label = "callers of " + symbol.name;
  return nodes;
}

function tallySymbols() {
  const symbols = new Map();
  let serial = 0;
  view.total = {samples: 0, weight: 0};
  eachStack((command, stack, samples, weight) => {
    let symbol;
    serial++;
    for (const {function: frame} of stack) {
      if (!symbols.has(frame)) symbols.set(frame, {frame, self: 0, total: 0, samples: 0, serial: 0});
      symbol = symbols.get(frame);
      // A recursive function counts once.
      if (symbol.serial !== serial) symbol.total += weight;
      symbol.serial = serial;
    }
    symbol.self += weight;
    symbol.samples += samples;
    view.total.samples += samples;
    view.total.weight += weight;
  });
  view.symbols = [...symbols.values()];
}

// ---- The flame graph ----

const childrenOf = (node) => [...node.children?.values() ?? []].sort((a, b) => b.weight - a.weight);

function placedBox(text, className, depth, left, width) {
  const box = element("div", text, "frame " + className);
  box.style.left = 100 * left + "%";
  box.style.width = 100 * width + "%";
  box.style.top = depth * ROW_HEIGHT + "px";
  return box;
}

function frameBox(node, left, width, pixels) {
  const {frame} = node;
  const box = placedBox(width * pixels > 24 ? shortened(frame.label) : "", frame.kind, node.depth, left, width);
  box.classList.toggle("match", view.matches(frame));
  box.classList.toggle("outer", node.depth < view.zoomed.depth);
  box.tabIndex = node === view.zoomed ? 0 : -1;
  box.setAttribute("role", "button");
  box.setAttribute("aria-label", frame.label + ", " + percent(node.weight));
  if (comparison) {
    comparison.paint(box, node);
  } else if (HUES[frame.kind]) {
    const [first, range] = HUES[frame.kind];
    box.style.setProperty("--hue", first + hash(frame.name) % range);
    box.style.setProperty("--lightness", 66 + hash(frame.name) % 9 + "%");
  }
  drawn.set(box, node);
  view.boxes.set(node, box);
  return box;
}

// Frames too thin to draw would hide their matches, so one box stands for those.
function thinMatchesBox(parent, matched, left, width, pixels) {
  const box = placedBox(width * pixels > 90 ? "in thin frames" : "", "match thin", parent.depth + 1, left, width);
  box.title = percent(matched) + " matched in frames that are too thin to draw";
  return box;
}

function drawFlame() {
  const pixels = byId("flame").clientWidth;
  const focused = drawn.get(document.activeElement);
  const boxes = document.createDocumentFragment();
  const whole = view.zoomed.weight || 1;
  let deepest = 0;
  view.boxes = new Map();
  for (let node = view.zoomed.parent; node; node = node.parent) boxes.append(frameBox(node, 0, 1, pixels));
  for (const pending = [[view.zoomed, 0]]; pending.length;) {
    let [node, start] = pending.pop();
    let thinMatches = 0;
    boxes.append(frameBox(node, start / whole, node.weight / whole, pixels));
    for (const child of childrenOf(node)) {
      if (child.weight / whole * pixels >= NARROWEST_PIXELS) {
        pending.push([child, start]);
        start += child.weight;
      } else if (!view.matches(node.frame)) {
        thinMatches += child.matched;
      }
    }
    if (thinMatches) boxes.append(thinMatchesBox(node, thinMatches, start / whole, thinMatches / whole, pixels));
    deepest = Math.max(deepest, node.depth + (thinMatches > 0));
  }
  byId("flame").style.height = (deepest + 1) * ROW_HEIGHT + "px";
  byId("flame").replaceChildren(boxes);
  byId("tip").hidden = true;
  if (focused) (view.boxes.get(focused) ?? view.boxes.get(view.zoomed)).focus({preventScroll: true});
}

function zoom(node) {
  const keys = [];
  for (; node.parent; node = node.parent) keys.unshift(node.frame.key);
  go({zoom: keys.join(".")});
}

function factsOf(node) {
  const amount = view.event.unit === "nanoseconds" ? duration(node.weight) : count(node.weight) + " events";
  const facts = comparison?.facts(node) ?? [percent(node.weight), samplesText(node.samples), amount, origin(node.frame)];
  return facts.filter(Boolean).join(" \u00b7 ");
}

function showTip(box, x, y) {
  const node = drawn.get(box);
  const tip = byId("tip");
  tip.hidden = !node;
  if (!node) return;
  tip.replaceChildren(element("b", node.frame.label), factsOf(node));
  tip.style.left = "0";
  tip.style.left = Math.max(0, Math.min(x + 12, innerWidth - tip.offsetWidth - 20)) + "px";
  tip.style.top = Math.min(y + 18, innerHeight - tip.offsetHeight - 4) + "px";
}

// The graph is one stop for Tab, at the frame that last had the focus.
function onFrameFocus({target}) {
  for (const box of byId("flame").querySelectorAll("[tabindex='0']")) box.tabIndex = -1;
  target.tabIndex = 0;
  const {left, top} = target.getBoundingClientRect();
  if (target.matches(":focus-visible")) showTip(target, left, top + 6);
}

function onFrameKey(event) {
  const node = drawn.get(event.target);
  if (!node || event.altKey || event.ctrlKey || event.metaKey) return;
  const row = [...view.boxes.keys()].filter((other) => other.depth === node.depth)
    .sort((a, b) => parseFloat(view.boxes.get(a).style.left) - parseFloat(view.boxes.get(b).style.left));
  const moves = {ArrowUp: node.parent, ArrowDown: childrenOf(node).find((child) => view.boxes.has(child)),
                 ArrowLeft: row[row.indexOf(node) - 1], ArrowRight: row[row.indexOf(node) + 1]};
  if (event.key in moves) view.boxes.get(moves[event.key])?.focus();
  else if (event.key === "Enter" || event.key === " ") zoom(node);
  else return;
  event.preventDefault();
}

// ---- Search, the table and the chosen function ----

function matcher(text) {
  if (/^\/.+\/$/.test(text)) {
    try {
      const pattern = new RegExp(text.slice(1, -1));
      return (name) => pattern.test(name);
    } catch {
      // What is no regular expression is searched for as it stands.
    }
  }
  const lower = text.toLowerCase();
  return (name) => lower !== "" && name.toLowerCase().includes(lower);
}

// A chosen function is highlighted alone, and not whatever else has its name.
function highlight(text) {
  const isFound = matcher(text);
  for (const frame of [...frames, ...commands.values()]) frame.found = isFound(frame.name) || (profile.lines && isFound(frame.label));
  view.matches = (frame) => view.chosen ? frame.function === view.chosen : Boolean(frame.found);
  for (const node of view.nodes) node.matched = 0;
  for (const node of [...view.nodes].reverse()) {
    if (view.matches(node.frame)) node.matched = node.weight;
    if (node.parent) node.parent.matched += node.matched;
  }
  const active = Boolean(text || view.chosen);
  byId("matched").textContent = active ? percent(view.nodes[0].matched) + " matched" : "";
  byId("flame").classList.toggle("searching", active && !view.treeOf);
}

function choose(frame) {
  go({function: frame === view.chosen ? "" : frame.key, zoom: ""});
  if (view.chosen) byId("chosen").scrollIntoView({block: "nearest"});
}

function symbolRow(symbol) {
  const row = document.createElement("tr");
  const name = element("td", shortened(symbol.frame.name), "symbol " + symbol.frame.kind);
  name.title = symbol.frame.name + " (" + origin(symbol.frame) + ")";
  if (!comparison) name.style.setProperty("--share", percent(symbol[view.order]));
  row.append(...comparison?.cells(symbol) ?? [element("td", percent(symbol.self), "number"), element("td", percent(symbol.total), "number"),
                                              element("td", count(symbol.samples), "number samples")],
             name, element("td", symbol.frame.object, "object"));
  row.tabIndex = 0;
  row.dataset.key = symbol.frame.key;
  row.setAttribute("aria-current", symbol.frame === view.chosen);
  row.onclick = () => choose(symbol.frame);
  row.onkeydown = (event) => {
    if (event.key === "Enter" || event.key === " ") choose(symbol.frame);
    else if (event.key === "ArrowDown") row.nextSibling?.focus();
    else if (event.key === "ArrowUp") row.previousSibling?.focus();
    else return;
    event.preventDefault();
  };
  return row;
}

function drawTable(searching) {
  const focused = document.activeElement?.dataset.key;
  const symbols = (comparison?.symbols() ?? view.symbols).filter((symbol) => !searching || symbol.frame.found);
  if (!comparison) symbols.sort((a, b) => b[view.order] - a[view.order] || b.total - a.total);
  const rows = symbols.slice(0, view.shown).map(symbolRow);
  byId("hottest").tBodies[0].replaceChildren(...rows);
  rows.find((row) => row.dataset.key === focused)?.focus({preventScroll: true});
  byId("more").hidden = symbols.length <= view.shown;
  for (const order of ["self", "total"]) byId("by-" + order).setAttribute("aria-pressed", view.order === order);
}

function drawShares(id, weights, otherwise) {
  const sorted = [...weights].sort((a, b) => b[1] - a[1]);
  const rest = sorted.splice(MOST_DETAILS);
  if (rest.length) sorted.push([count(rest.length) + " more", rest.reduce((sum, [, weight]) => sum + weight, 0)]);
  byId(id).replaceChildren(...sorted.map(([name, weight]) => {
    const item = element("li", "");
    item.title = name;
    item.append(element("b", percent(weight)), " ", element("span", shortened(name)));
    return item;
  }));
  if (!sorted.length) byId(id).append(element("li", otherwise, "none"));
}

function drawChosen() {
  byId("chosen").hidden = !view.chosen;
  if (!view.chosen) return;
  const callers = new Map();
  const lines = new Map();
  const add = (weights, name, weight) => name && weights.set(name, (weights.get(name) ?? 0) + weight);
  eachStack((command, stack, samples, weight) => {
    const at = innermost(stack, view.chosen);
    add(callers, stack[at - 1]?.label, weight);
    add(lines, at === stack.length - 1 && stack[at].line, weight);
  });
  byId("chosen-name").textContent = view.chosen.name;
  byId("chosen-object").textContent = origin(view.chosen);
  drawShares("callers", callers, "None were recorded.");
  drawShares("lines", lines, "It has no samples of its own with a source line.");
}

// ---- The page ----

function fact(value, label) {
  const span = element("span", "");
  span.append(element("b", value), " " + label);
  return span;
}

function drawSummary() {
  const {event, total} = view;
  const losses = !profile.missing ? fact(count(event.lost), "lost")
    : event.lost ? fact(count(event.lost), "lost and more missing")
      : fact("some", "missing");
  const passed = count(total.samples) + (total.samples && total.samples < event.samples ? " of " + count(event.samples) : "");
  byId("summary").replaceChildren(fact(passed, (passed === "1" ? "sample of " : "samples of ") + event.name), losses);
  if (comparison) byId("summary").append(comparison.summary());
  if (profile.duration) byId("summary").append(fact(duration(profile.duration), "recorded"));
  byId("empty").hidden = total.samples > 0;
  byId("empty").textContent = event.samples
    ? "This page is empty: no sample of " + event.name + " passed the filter. The recording has " + count(event.samples) + "."
    : "This page is empty: the recording has no samples of " + event.name + ".";
  byId("graph").classList.toggle("empty", !total.samples);
  byId("symbols").hidden = !total.samples;
  const notices = [
    profile.damage && "The recording is incomplete: " + profile.damage,
    profile.filter && "Filtered by " + profile.filter + " \u2014 shares are of the samples that passed.",
    total.samples && !event.callers && "The recording has no stacks for " + event.name + ". Record with -g or --call-graph dwarf to see callers.",
    ...profile.notices];
  byId("notices").replaceChildren(...notices.filter(Boolean).map((text) => element("li", text)));
}

const address = () => new URLSearchParams(location.hash.slice(1));

function show() {
  const wanted = address();
  const event = profile.events.find(({key}) => key === wanted.get("event"))
    ?? profile.events.find(({stacks}) => stacks.length) ?? profile.events[0] ?? NO_EVENT;
  const ofCallers = wanted.has("callers");
  const text = wanted.get("search") ?? "";
  if (event !== view.event) {
    view.event = event;
    view.nodes = null;
    tallySymbols();
    drawSummary();
  }
  view.chosen = view.symbols.find(({frame}) => frame.key === wanted.get("function"))?.frame;
  const treeOf = ofCallers ? view.chosen : undefined;
  if (!view.nodes || ofCallers !== view.ofCallers || treeOf !== view.treeOf) {
    Object.assign(view, {ofCallers, treeOf, nodes: buildTree(ofCallers, treeOf)});
    comparison?.measureTree(view.nodes, ofCallers, treeOf);
  }
  view.zoomed = view.nodes[0];
  for (const key of wanted.get("zoom")?.split(".") ?? []) {
    const child = childrenOf(view.zoomed).find(({frame}) => frame.key === key);
    if (!child) break;
    view.zoomed = child;
  }
  view.order = wanted.get("order") === "total" ? "total" : "self";
  byId("event").selectedIndex = profile.events.indexOf(event);
  byId("invert").checked = ofCallers;
  byId("reset").disabled = !view.zoomed.parent;
  if (byId("search").value !== text) byId("search").value = text;
  highlight(text);
  drawFlame();
  drawTable(text !== "");
  drawChosen();
}

// An empty value removes its part of the address. All the keystrokes of a search are one step back.
function go(changes) {
  const wanted = address();
  for (const [name, value] of Object.entries(changes)) {
    if (value) wanted.set(name, value);
    else wanted.delete(name);
  }
  if (String(wanted) === String(address())) return;
  const typed = "search" in changes;
  history[typed && history.state?.typed ? "replaceState" : "pushState"]({typed}, "", "#" + wanted);
  show();
}

function describe() {
  document.title = profile.title + " \u00b7 pcollect";
  byId("title").textContent = profile.title;
  byId("capture").append(...profile.header.map((text, i) => element(i % 2 ? "dd" : "dt", text)));
  // Two groups may each have an event of one name.
  profile.events.forEach((event, i) => {
    event.key = profile.events.findIndex(({name}) => name === event.name) < i ? event.name + " " + i : event.name;
    byId("event").append(element("option", event.name));
  });
  byId("event").hidden = profile.events.length < 2;
}

function onKey(event) {
  if (event.key === "Escape" && event.target !== byId("search")) {
    go(view.zoomed.parent ? {zoom: ""} : {function: ""});
  } else if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
}

function listen() {
  const flame = byId("flame");
  byId("event").onchange = ({target}) => go({event: profile.events[target.selectedIndex].key, zoom: ""});
  byId("invert").onchange = ({target}) => go({callers: target.checked && "1", zoom: ""});
  byId("search").oninput = ({target}) => go({search: target.value, function: ""});
  byId("reset").onclick = () => go({zoom: ""});
  byId("graph-callers").onclick = () => { go({callers: "1", zoom: ""}); flame.scrollIntoView({block: "nearest"}); };
  byId("close").onclick = () => go({function: ""});
  byId("more").onclick = () => { view.shown *= 4; show(); };
  for (const order of ["self", "total"]) byId("by-" + order).onclick = () => go({order: order === "total" && order});
  flame.onclick = ({target}) => drawn.has(target) && zoom(drawn.get(target));
  flame.onmousemove = (event) => showTip(event.target, event.clientX, event.clientY);
  flame.onkeydown = onFrameKey;
  flame.addEventListener("focusin", onFrameFocus);
  for (const name of ["mouseleave", "focusout"]) flame.addEventListener(name, () => { byId("tip").hidden = true; });
  addEventListener("keydown", onKey);
  addEventListener("resize", drawFlame);
  for (const name of ["popstate", "pageshow"]) addEventListener(name, show);
}

describe();
comparison?.describe();
listen();
show();
