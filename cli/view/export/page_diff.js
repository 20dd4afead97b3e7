"use strict";
// What page.js does differently when it compares two recordings. Events come in pairs, after and
// before. Widths are those of the one on show, and colours always go from before to after.

globalThis.comparison = (() => {
  const place = () => profile.events.indexOf(view.event);
  const changes = () => profile.changes[place() >> 1];
  const amount = (weight) => view.event.unit === "nanoseconds" ? duration(weight) : count(Math.round(weight));
  const signed = (number, text) => (number < 0 ? "\u2212" : number > 0 ? "+" : "") + text(Math.abs(number));
  const relative = (before, after) => before ? signed(100 * (after / before - 1), (size) => size.toFixed(1) + "%") : "all new";
  const kindOf = ({before, after, noise}) => noise ? "steady" : after > before ? "grew" : "shrank";
  let largest = 1;

  // The same test as for the table, in profiles.c.
  function measure(node) {
    const other = node.other ?? {weight: 0, samples: 0};
    const [old, recent] = place() & 1 ? [node, other] : [other, node];
    const before = old.weight * changes().scale;
    const variance = (weight, samples) => samples && weight * weight / samples;
    const widening = Math.max(1, 10 / (old.samples + recent.samples));
    const margin = changes().reach * Math.sqrt(widening * (variance(before, old.samples) + variance(recent.weight, recent.samples)));
    return {before, after: recent.weight, noise: !(Math.abs(recent.weight - before) > margin)};
  }

  return {
    describe() {
      const heading = byId("hottest").tHead;
      heading.rows[0].hidden = true;
      heading.insertRow().append(...["Before", "After", "Change"].map((text) => element("th", text, "number")),
                                 element("th", "Symbol", "symbol"), element("th", "Object", "object"));
      byId("symbols").querySelector("h2").replaceChildren("What changed most, in its own code ", element("small", "Choose one for its callers."));
      byId("legend").replaceChildren(...[["grew", "more "], ["shrank", "less "], ["steady", "within sampling noise"]]
        .flatMap(([kind, text]) => [element("i", "", kind), text]));
      document.body.classList.add("comparing");
    },

    measureTree(nodes, ofCallers, symbol) {
      const [otherRoot] = buildTree(ofCallers, symbol, profile.events[place() ^ 1]);
      largest = 1;
      for (const node of nodes) {
        node.other = node.parent ? node.parent.other?.children?.get(node.frame) : otherRoot;
        node.change = measure(node);
        largest = Math.max(largest, Math.abs(node.change.after - node.change.before));
      }
    },

    paint(box, {change: {before, after, noise}}) {
      box.classList.add(kindOf({before, after, noise}));
      if (!noise) box.style.setProperty("--lightness", 86 - 22 * Math.sqrt(Math.abs(after - before) / largest) + "%");
    },

    facts({frame, change: {before, after, noise}}) {
      return [amount(before) + " \u2192 " + amount(after), relative(before, after) + (noise ? ", within noise" : ""), frame.object];
    },

    summary: () => fact(relative(...changes().totals), "from before to after"),

    symbols: () => changes().functions.map(([frame, before, after, noise]) => ({frame: frames[frame], before, after, noise})),

    cells({before, after, noise}) {
      const change = element("td", signed(after - before, amount), "number " + kindOf({before, after, noise}));
      change.title = relative(before, after) + (noise ? ", within noise" : "");
      return [element("td", amount(before), "number"), element("td", amount(after), "number"), change];
    }
  };
})();
