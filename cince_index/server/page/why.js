// Draws the parts of a hit's similarity as bars, in a table that a screen reader can read.

import { element } from "./dom.js";

export function chart(explanation) {
  const parts = [
    ...Object.entries(explanation.encoders).map(([name, part]) => [`meaning, by ${name.split("/").pop()}`, part]),
    ...Object.entries(explanation.keywords).map(([word, part]) => [`the word “${word}”`, part]),
    ["likeness to the best hits", explanation.feedback],
  ];
  const largest = Math.max(...parts.map(([, part]) => Math.abs(part))) || 1;
  const caption = `These add up to a similarity of ${explanation.similarity.toFixed(3)}.`;
  const rows = parts.map(([label, part]) => row(label, part, largest));
  return element("table", { className: "chart" }, element("caption", {}, caption), ...rows);
}

function row(label, part, largest) {
  const bar = element("div", { className: part < 0 ? "bar negative" : "bar" });
  bar.style.width = `${(100 * Math.abs(part)) / largest}%`;
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, label),
    element("td", {}, bar),
    element("td", { className: "part" }, part.toFixed(3)),
  );
}
