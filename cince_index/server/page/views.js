// Each view asks the server, and returns a status line, the items of the list, and whether more follow.

import { ask } from "./api.js";
import { counted, element } from "./dom.js";
import { hitItem, placeOf } from "./hits.js";

const PAGE_SIZE = 10;
const SNIPPET_LENGTH = 280;
const MOST_GROUPS = 1000;

let lastDuplicates = {}; // They are slow to find, so paging doesn't ask again.

export async function searchView({ index, query, filter, page }, signal) {
  if (!query.trim()) {
    const { count } = await ask(index, "count", { filter }, signal);
    return { status: count ? `Type to search ${counted(count, "record")}.` : "There are no records to search." };
  }
  const offset = page * PAGE_SIZE;
  const body = { query, filter, offset, k: PAGE_SIZE + 1, snippet: SNIPPET_LENGTH };
  const { hits, searched_for: searchedFor } = await ask(index, "search", body, signal);
  if (!hits.length) {
    return { status: `Nothing found. Try other words${filter ? ", or fewer filters" : ""}.` };
  }
  const explain = (id) => ask(index, "explain", { query, id, filter });
  const items = hits.slice(0, PAGE_SIZE).map((hit) => hitItem(hit, explain));
  const correction = searchedFor && searchedFor !== query ? ` for “${searchedFor}”` : "";
  return { status: `Hits ${offset + 1} to ${offset + items.length}${correction}`, items, hasMore: hits.length > PAGE_SIZE };
}

export async function duplicatesView({ index, filter, page }, signal) {
  const question = JSON.stringify([index, filter]);
  if (page === 0 || lastDuplicates.question !== question) {
    lastDuplicates = { question, ...(await ask(index, "duplicates", { filter, limit: MOST_GROUPS }, signal)) };
  }
  const { groups, total } = lastDuplicates;
  const stop = (page + 1) * PAGE_SIZE;
  return {
    status: total ? `${counted(total, "group")} of records that say the same` : "No two records say the same.",
    items: groups.slice(stop - PAGE_SIZE, stop).map(groupItem),
    hasMore: groups.length > stop,
  };
}

function groupItem(records) {
  const members = records.map((record) => {
    const characters = Array.from(record.text.slice(0, 2 * SNIPPET_LENGTH + 2));
    const text = characters.slice(0, SNIPPET_LENGTH).join("") + (characters.length > SNIPPET_LENGTH ? "..." : "");
    return element("li", {}, element("p", { dir: "auto" }, text), element("p", { className: "place" }, placeOf(record)));
  });
  return element("li", {}, element("h2", {}, counted(records.length, "record")), element("ul", {}, ...members));
}
