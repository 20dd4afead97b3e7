"use strict";
// Names come from the recording, so they only ever reach the page as textContent.

const ROW_HEIGHT = 20;
const NARROWEST_PIXELS = 1.5;
const FIRST_SYMBOLS = 20;
const KINDS = ["user", "kernel", "jit", "unnamed"];
const HUES = {user: [8, 42], kernel: [190, 30], jit: [100, 50]};

const byId = (id) => document.getElementById(id);
const profile = JSON.parse(byId("profile").textContent);
const frames = [];
for (let i = 0; i < profile.frames.length; i += 3) {
  const [name, object, kind] = profile.frames.slice(i, i + 3);
  frames.push({name, object, kind: KINDS[kind]});
}
const commands = new Map();
const drawn = new WeakMap();
const view = {event: null, root: null, zoomed: null, symbols: [], order: "self", shown: FIRST_SYMBOLS};

function element(tag, text, className) {
  const made = document.createElement(tag);
  made.textContent = text;
  if (className) made.className = className;
  return made;
}

const count = (number) => number.toLocaleString("en-US");
const percent = (weight) => (100 * weight / (view.root.weight || 1)).toFixed(2) + "%";

function duration(ns) {
  return ns >= 1e9 ? (ns / 1e9).toFixed(2) + " s" : (ns / 1e6).toFixed(2) + " ms";
}

function commandFrame(name) {
  if (!commands.has(name)) commands.set(name, {name, object: "command", kind: "command"});
  return commands.get(name);
}

// Visits each stack, outermost frame first. html.c describes the encoding.
function eachStack(visit) {
  const data = view.event.stacks;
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

function newNode(frame, parent) {
  return {frame, parent, depth: parent ? parent.depth + 1 : 0, samples: 0, weight: 0, children: null};
}

function buildTree(inverted) {
  const root = newNode({name: "all", object: "", kind: "command"}, null);
  eachStack((command, stack, samples, weight) => {
    const path = command.name ? [command, ...stack] : [...stack];
    let node = root;
    root.samples += samples;
    root.weight += weight;
    for (const frame of inverted ? path.reverse() : path) {
      node.children ??= new Map();
      if (!node.children.has(frame)) node.children.set(frame, newNode(frame, node));
      node = node.children.get(frame);
      node.samples += samples;
      node.weight += weight;
    }
  });
  return root;
}

function tallySymbols() {
  const symbols = new Map();
  let serial = 0;
  eachStack((command, stack, samples, weight) => {
    let symbol;
    serial++;
    for (const frame of stack) {
      if (!symbols.has(frame)) symbols.set(frame, {frame, self: 0, total: 0, samples: 0, serial: 0});
      symbol = symbols.get(frame);
      // A recursive function counts once.
      if (symbol.serial !== serial) symbol.total += weight;
      symbol.serial = serial;
    }
    symbol.self += weight;
    symbol.samples += samples;
  });
  return [...symbols.values()];
}

// ---- The flame graph ----

function paint(box, frame) {
  let hash = 0;
  for (let i = 0; i < frame.name.length; i++) hash = (hash * 31 + frame.name.charCodeAt(i)) % 9973;
  if (!HUES[frame.kind]) return;
  const [first, range] = HUES[frame.kind];
  box.style.setProperty("--hue", first + hash % range);
  box.style.setProperty("--lightness", 66 + hash % 9 + "%");
}

function frameBox(node, left, width, pixels) {
  const box = element("div", width * pixels > 24 ? node.frame.name : "", "frame " + node.frame.kind);
  box.classList.toggle("match", Boolean(node.frame.matches));
  box.classList.toggle("outer", node.depth < view.zoomed.depth);
  box.style.left = 100 * left + "%";
  box.style.width = 100 * width + "%";
  box.style.top = node.depth * ROW_HEIGHT + "px";
  paint(box, node.frame);
  drawn.set(box, node);
  return box;
}

function drawFlame() {
  const pixels = byId("flame").clientWidth;
  const boxes = document.createDocumentFragment();
  const whole = view.zoomed.weight || 1;
  let deepest = 0;
  for (let node = view.zoomed.parent; node; node = node.parent) boxes.append(frameBox(node, 0, 1, pixels));
  for (const pending = [[view.zoomed, 0]]; pending.length;) {
    let [node, start] = pending.pop();
    boxes.append(frameBox(node, start / whole, node.weight / whole, pixels));
    deepest = Math.max(deepest, node.depth);
    for (const child of [...node.children?.values() ?? []].sort((a, b) => b.weight - a.weight)) {
      if (child.weight / whole * pixels < NARROWEST_PIXELS) break;
      pending.push([child, start]);
      start += child.weight;
    }
  }
  byId("flame").style.height = (deepest + 1) * ROW_HEIGHT + "px";
  byId("flame").replaceChildren(boxes);
  byId("reset").disabled = view.zoomed === view.root;
}

function zoom(node) {
  view.zoomed = node;
  drawFlame();
}

function showTip(event) {
  const node = drawn.get(event.target);
  const tip = byId("tip");
  tip.hidden = !node;
  if (!node) return;
  const amount = view.event.unit === "nanoseconds" ? duration(node.weight) : count(node.weight) + " events";
  const facts = [percent(node.weight), count(node.samples) + " samples", amount, node.frame.object];
  tip.replaceChildren(element("b", node.frame.name), facts.filter(Boolean).join(" \u00b7 "));
  tip.style.left = Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20)) + "px";
  tip.style.top = Math.min(event.clientY + 18, innerHeight - tip.offsetHeight - 4) + "px";
}

// ---- Search and the table ----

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

function search() {
  const text = byId("search").value;
  const matches = matcher(text);
  for (const frame of [...frames, ...commands.values()]) frame.matches = matches(frame.name);
  let matched = 0;
  if (text) {
    eachStack((command, stack, samples, weight) => {
      if (command.matches || stack.some((frame) => frame.matches)) matched += weight;
    });
  }
  byId("matched").textContent = text ? percent(matched) + " matched" : "";
  byId("flame").classList.toggle("searching", text !== "");
  drawFlame();
  drawTable();
}

function symbolRow(symbol) {
  const row = document.createElement("tr");
  const name = element("td", symbol.frame.name, "symbol");
  name.title = symbol.frame.name;
  name.style.setProperty("--share", percent(symbol[view.order]));
  row.append(element("td", percent(symbol.self), "number"), element("td", percent(symbol.total), "number"),
             element("td", count(symbol.samples), "number"), name, element("td", symbol.frame.object));
  row.onclick = () => {
    byId("search").value = "/^" + symbol.frame.name.replace(/[.*+?^${}()|[\]\\]/g, "\\$&") + "$/";
    search();
    byId("graph").scrollIntoView({block: "nearest"});
  };
  return row;
}

function drawTable() {
  const searching = byId("search").value !== "";
  const symbols = view.symbols.filter((symbol) => !searching || symbol.frame.matches);
  symbols.sort((a, b) => b[view.order] - a[view.order] || b.total - a.total);
  byId("hottest").tBodies[0].replaceChildren(...symbols.slice(0, view.shown).map(symbolRow));
  byId("more").hidden = symbols.length <= view.shown;
  for (const order of ["self", "total"]) byId("by-" + order).setAttribute("aria-pressed", view.order === order);
}

// ---- The page ----

function fact(value, label) {
  const span = element("span", "");
  span.append(element("b", value), " " + label);
  return span;
}

function showEvent() {
  view.event = profile.events[byId("event").selectedIndex] ?? {name: "", lost: 0, stacks: []};
  view.root = view.zoomed = buildTree(byId("invert").checked);
  view.symbols = tallySymbols();
  const losses = !profile.missing ? fact(count(view.event.lost), "lost")
    : view.event.lost ? fact(count(view.event.lost), "lost and more missing")
      : fact("some", "missing");
  byId("summary").replaceChildren(fact(count(view.root.samples), "samples of " + view.event.name),
                                  losses,
                                  fact(duration(profile.duration), "recorded"));
  search();
}

function describe() {
  document.title = profile.title + " \u00b7 pcollect";
  byId("title").textContent = profile.title;
  const damage = profile.damage ? ["the recording is incomplete: " + profile.damage] : [];
  byId("notices").append(...[...damage, ...profile.notices].map((text) => element("li", text)));
  byId("capture").append(...profile.header.map((text, i) => element(i % 2 ? "dd" : "dt", text)));
  byId("event").append(...profile.events.map((event) => element("option", event.name)));
  byId("event").selectedIndex = Math.max(0, profile.events.findIndex((event) => event.stacks.length));
  byId("event").hidden = profile.events.length < 2;
}

function onKey(event) {
  if (event.key === "Escape") {
    zoom(view.root);
  } else if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
}

function listen() {
  byId("event").onchange = byId("invert").onchange = showEvent;
  byId("search").oninput = search;
  byId("reset").onclick = () => zoom(view.root);
  byId("flame").onclick = (event) => drawn.has(event.target) && zoom(drawn.get(event.target));
  byId("flame").onmousemove = showTip;
  byId("flame").onmouseleave = () => { byId("tip").hidden = true; };
  byId("more").onclick = () => { view.shown *= 4; drawTable(); };
  for (const order of ["self", "total"]) byId("by-" + order).onclick = () => { view.order = order; drawTable(); };
  addEventListener("keydown", onKey);
  addEventListener("resize", drawFlame);
}

describe();
listen();
showEvent();
