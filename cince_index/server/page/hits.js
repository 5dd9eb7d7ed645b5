// Shows a hit: its headings, snippet and place, its whole text, and why it matched.

import { element, marked } from "./dom.js";
import { chart } from "./why.js";

export function hitItem(hit, explain) {
  const { text, highlights } = hit.snippet;
  const headings = headingsOf(hit.metadata);
  // A passage's text begins with its headings, which are shown only once.
  const bodyStart = headings && text.startsWith(headings) ? Array.from(headings).length : 0;
  const title = bodyStart ? marked(text, highlights, 0, bodyStart) : [headings || hit.id];
  const item = element(
    "li",
    {},
    element("h2", { dir: "auto" }, ...title),
    element("p", { dir: "auto" }, ...marked(text, highlights, bodyStart)),
    element("p", { className: "place" }, [placeOf(hit), `score ${hit.score.toFixed(3)}`].join(" · ")),
  );
  if (text.startsWith("...") || text.endsWith("...")) {
    const whole = () => element("p", { className: "whole", dir: "auto" }, ...marked(hit.text, hit.highlights));
    item.append(disclosure("Whole text", whole));
  }
  item.append(disclosure("Why it matched", async () => chart(await explain(hit.id))));
  return item;
}

export function placeOf({ id, metadata }) {
  if (typeof metadata.source !== "string") {
    return id;
  }
  const units = ["sheet", "page", "cell", "line", "row"].filter((unit) => unit in metadata);
  return [metadata.source, ...units.map((unit) => `${unit} ${metadata[unit]}`)].join(", ");
}

function headingsOf({ title, headings }) {
  const names = [title, ...(Array.isArray(headings) ? headings : [])].filter((name) => typeof name === "string");
  const repeatsTitle = names.length > 1 && names[0].toLowerCase() === names[1].toLowerCase();
  return names.slice(repeatsTitle ? 1 : 0).join(" > ");
}

// Its content is made each time that it is opened.
function disclosure(label, makeContent) {
  const content = element("div", { ariaLive: "polite" });
  const details = element("details", {}, element("summary", {}, label), content);
  details.addEventListener("toggle", async () => {
    if (!details.open) {
      return;
    }
    content.replaceChildren("Loading…");
    try {
      content.replaceChildren(await makeContent());
    } catch (error) {
      content.replaceChildren(error.message);
    }
  });
  return details;
}
