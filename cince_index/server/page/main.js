// Connects the controls to the views, and shows what is loading, empty or wrong.

import { hasKey, listIndexes, setKey } from "./api.js";
import { byId, element } from "./dom.js";
import { clearFacets, currentFilter, showFacets } from "./facets.js";
import { duplicatesView, searchView } from "./views.js";

const TYPING_PAUSE_MS = 120;

let view = searchView;
let page = 0;
let typingTimer;
let resultsRequest = new AbortController();
let facetsRequest = new AbortController();

async function start() {
  try {
    byId("status").textContent = "Loading…";
    const indexes = await listIndexes();
    byId("index").replaceChildren(...indexes.map(({ name }) => element("option", { value: name }, name)));
    byId("index").hidden = indexes.length < 2;
    byId("key-form").hidden = true;
    byId("change-key").hidden = !hasKey();
    showControls();
    openIndex();
  } catch (error) {
    showError(error);
  }
}

function openIndex() {
  loadFacets();
  showPage(0);
}

function loadFacets() {
  facetsRequest.abort();
  facetsRequest = new AbortController();
  clearFacets();
  showFacets(byId("index").value, () => showPage(0), facetsRequest.signal).catch((error) => {
    if (error.name !== "AbortError") {
      const retry = element("button", { type: "button", onclick: loadFacets }, "Load the filters again");
      byId("facets").replaceChildren(element("p", { className: "more" }, error.message), retry);
      byId("filters").hidden = false;
    }
  });
}

function askForKey() {
  byId("key-form").hidden = false;
  byId("search-form").hidden = true;
  byId("key").focus();
}

async function showPage(number) {
  clearTimeout(typingTimer);
  resultsRequest.abort();
  resultsRequest = new AbortController();
  page = number;
  byId("error").hidden = true;
  byId("results").ariaBusy = "true";
  byId("status").textContent = view === searchView ? "Searching…" : "Comparing all records. This can take a while…";
  const question = { index: byId("index").value, query: byId("query").value, filter: currentFilter(), page };
  try {
    showResults(await view(question, resultsRequest.signal));
  } catch (error) {
    showError(error);
  }
}

function showResults({ status, items = [], hasMore = false }) {
  byId("status").textContent = status;
  byId("results").replaceChildren(...items);
  byId("results").ariaBusy = "false";
  byId("pages").hidden = !hasMore && page === 0;
  byId("previous").disabled = page === 0;
  byId("next").disabled = !hasMore;
  byId("page-number").textContent = `Page ${page + 1}`;
}

function showError(error) {
  if (error.name === "AbortError") {
    return;
  }
  const needsKey = error.status === 401;
  showResults({ status: "" });
  byId("error").firstChild.textContent = needsKey ? "That key isn't valid." : error.message;
  byId("error").hidden = needsKey && !hasKey();
  byId("retry").hidden = needsKey;
  if (needsKey) {
    askForKey();
  }
}

function showControls() {
  byId("show-search").ariaPressed = String(view === searchView);
  byId("show-duplicates").ariaPressed = String(view === duplicatesView);
  byId("search-form").hidden = view !== searchView;
  byId("query").focus();
}

function switchTo(chosen) {
  view = chosen;
  showControls();
  showResults({ status: "" });
  showPage(0);
}

async function turnPage(step) {
  await showPage(page + step);
  byId("results").focus();
  window.scrollTo(0, 0);
}

function onSubmit(formId, action) {
  byId(formId).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

onSubmit("search-form", () => showPage(0));
onSubmit("key-form", () => {
  setKey(byId("key").value.trim());
  start();
});
byId("query").addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => showPage(0), TYPING_PAUSE_MS);
});
byId("index").addEventListener("change", openIndex);
byId("show-search").addEventListener("click", () => switchTo(searchView));
byId("show-duplicates").addEventListener("click", () => switchTo(duplicatesView));
byId("previous").addEventListener("click", () => turnPage(-1));
byId("next").addEventListener("click", () => turnPage(1));
byId("change-key").addEventListener("click", askForKey);
byId("retry").addEventListener("click", () => (byId("index").value ? turnPage(0) : start()));
byId("filters").open = matchMedia("(min-width: 44.01rem)").matches;
start();
