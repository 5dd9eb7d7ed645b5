// Offers the values of metadata keys as boxes to tick, and makes a filter of the ticked ones.

import { ask } from "./api.js";
import { byId, counted, element } from "./dom.js";

const SAMPLE_RECORDS = 200;
const MOST_KEYS = 5;
const MOST_VALUES = 10;
const LONGEST_VALUE = 100;
const PLACE_KEYS = ["line", "row", "page", "cell", "passage", "document", "headings", "title"];

let groups = []; // Each has a key, whether its values are in lists, and its ticked values.

export function currentFilter() {
  const conditions = groups.filter((group) => group.ticked.size).map(conditionOf);
  return conditions.length ? { $and: conditions } : null;
}

export function clearFacets() {
  groups = [];
  showTickedCount();
  byId("filters").hidden = true;
}

export async function showFacets(index, onChange, signal) {
  const { records } = await ask(index, "page", { limit: SAMPLE_RECORDS }, signal);
  const fieldsets = [];
  for (const key of keysToFilterBy(records)) {
    const { facets, total } = await ask(index, "facets", { key, limit: MOST_VALUES }, signal);
    const group = { key, hasLists: records.some(({ metadata }) => Array.isArray(metadata[key])), ticked: new Set() };
    if (total > 1) {
      groups.push(group);
      fieldsets.push(fieldset(group, facets, total, onChange));
    }
  }
  byId("facets").replaceChildren(...fieldsets, element("p", { className: "more" }, "Counts are of all records."));
  byId("filters").hidden = !fieldsets.length;
}

// A key is worth offering if its values are short, and many records share each.
function keysToFilterBy(records) {
  const valuesByKey = new Map();
  for (const [key, value] of records.flatMap(({ metadata }) => Object.entries(metadata))) {
    valuesByKey.set(key, (valuesByKey.get(key) ?? []).concat(value));
  }
  const isShort = (value) => typeof value !== "object" && String(value).length <= LONGEST_VALUE;
  return [...valuesByKey]
    .filter(([key]) => !PLACE_KEYS.includes(key) && !key.startsWith("$"))
    .filter(([, values]) => values.every(isShort) && new Set(values).size < 0.7 * values.length)
    .map(([key]) => key)
    .slice(0, MOST_KEYS);
}

function showTickedCount() {
  const count = groups.reduce((sum, group) => sum + group.ticked.size, 0);
  byId("ticked").textContent = count ? `(${count})` : "";
}

function conditionOf({ key, hasLists, ticked }) {
  const inLists = hasLists ? [...ticked].map((value) => ({ [key]: { $contains: value } })) : [];
  return { $or: [{ [key]: { $in: [...ticked] } }, ...inLists] };
}

function fieldset(group, facets, total, onChange) {
  const labels = facets.map(({ value, count }) => {
    const box = element("input", { type: "checkbox" });
    box.addEventListener("change", () => {
      box.checked ? group.ticked.add(value) : group.ticked.delete(value);
      showTickedCount();
      onChange();
    });
    return element("label", {}, box, String(value), element("span", { className: "count" }, count.toLocaleString("en")));
  });
  const more = total > facets.length ? `and ${counted(total - facets.length, "rarer value")}` : "";
  return element("fieldset", {}, element("legend", {}, group.key), ...labels, element("div", { className: "more" }, more));
}
