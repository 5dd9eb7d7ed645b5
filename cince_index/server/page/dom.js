// Builds elements. A string always becomes text, never markup.

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function byId(id) {
  return document.getElementById(id);
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// The server counts code points, of which a JavaScript string splits some in two.
export function marked(text, highlights, from = 0, to = Infinity) {
  const characters = Array.from(text);
  const piece = (start, stop) => characters.slice(start, stop).join("");
  const nodes = [];
  let position = from;
  for (const [start, stop] of highlights.filter(([start, stop]) => start >= from && stop <= to)) {
    nodes.push(piece(position, start), element("mark", {}, piece(start, stop)));
    position = stop;
  }
  return [...nodes, piece(position, to)];
}
