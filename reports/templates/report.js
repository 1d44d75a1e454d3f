"use strict";
// Filters the page, and keeps the filters and the open case in the URL: `#ANCHOR?rule=…&tool=…&q=…&hide=…`.
// The page is complete without this script.

/** A search expands the groups that hold its failures, if it has at most this many. */
const MAX_EXPANDED_FAILURES = 2000;
/** A search also expands the groups that hold its passes and skips, if it has at most this many matches. */
const MAX_EXPANDED_MATCHES = 200;
/** A search expands the matching cases themselves, if there are at most this many. */
const MAX_EXPANDED_CASES = 10;

/** @type {(selector: string, root?: ParentNode) => HTMLElement[]} */
const selectAll = (selector, root = document) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);
/** @type {(element: Element, selector: string) => HTMLElement | null} */
const findAncestor = (element, selector) => element.closest(selector);

const form = /** @type {HTMLFormElement} */ (selectAll("#filters")[0] ?? document.createElement("form"));
const checkboxes = /** @type {HTMLInputElement[]} */ (selectAll("[name=status]", form));
const fields = /** @type {HTMLInputElement[]} */ (selectAll("select, [name=q]", form));
/** The statuses, the worst first. */
const statuses = checkboxes.map((checkbox) => checkbox.value);
const probeCells = new Set(selectAll(".grid [data-cell]").map((cell) => cell.dataset.cell));

/** @param {HTMLElement} element The row of a case, a change or a tool. */
function readRow(element) {
  const { rule = "", tool = "", status = "", word = status, weight = "1", scope } = element.dataset;
  return {
    element,
    rule,
    tool,
    status,
    /** What the row is counted as: the status of a case, or the shift of a change. */
    word,
    /** The number of cases, which exceeds 1 where a large report counts its passes. */
    weight: Number(weight),
    /** The anchor of the target. A change has none. */
    scope: scope ?? findAncestor(element, ".target")?.id,
    /** The case to read first has the lowest value. */
    priority: 2 * statuses.indexOf(status) + Number("dependent" in element.dataset),
    searchText: "",
  };
}
/** @typedef {ReturnType<typeof readRow>} Row */
/** @typedef {{counts: Map<string, number>, scopes: Set<string | undefined>, worst: Row}} Summary */

const [cases, changes, tools] = [".case", ".change", ".tool"].map((selector) => selectAll(selector).map(readRow));
/** The `details` elements that the last search expanded, which the next one collapses. @type {Set<HTMLDetailsElement>} */
const expandedBySearch = new Set();
/** The link that was followed from each history entry, by the entry's state. @type {Map<number, HTMLElement>} */
const followedLinks = new Map();
/** @type {HTMLElement | null} */
let linkedElement = null;
let lastFilters = "";
let lastSearch = "";

/** @param {Row} row */
const needsAttention = (row) => row.status !== "pass" && row.status !== "skip";
/** @param {Row[]} rows */
const countCases = (rows) => rows.reduce((sum, row) => sum + row.weight, 0);

/** The name of the target and the text of the row, without its exchanges. @param {Row} row */
function getSearchText(row) {
  if (!row.searchText) {
    const { element } = row;
    const lines = ":scope > summary, dd:not([data-label=again], [data-label=rule])";
    const parts = element.matches("details") ? selectAll(lines, element) : [element];
    const name = findAncestor(element, "[data-name]")?.dataset.name;
    row.searchText = [name, ...parts.map((part) => part.textContent)].join(" ").toLowerCase();
  }
  return row.searchText;
}

/** The filters, as the controls have them. */
function readFilters() {
  const filters = new URLSearchParams();
  for (const field of fields) if (field.value) filters.set(field.name, field.value);
  for (const checkbox of checkboxes) if (!checkbox.checked) filters.append("hide", checkbox.value);
  return filters;
}

/** @param {URLSearchParams} filters */
function setFilters(filters) {
  for (const field of fields) field.value = filters.get(field.name) ?? "";
  for (const checkbox of checkboxes) checkbox.checked = !filters.getAll("hide").includes(checkbox.value);
  applyFilters();
}

function applyFilters() {
  const filters = readFilters();
  if (String(filters) === lastFilters) return;
  lastFilters = String(filters);
  const [rule, tool, hiddenStatuses] = [filters.get("rule"), filters.get("tool"), filters.getAll("hide")];
  const words = (filters.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const search = [rule, tool, ...words].join(" ").trim();
  const isFiltered = search !== "" || hiddenStatuses.length > 0;
  /** @param {Row} row */
  const matchesSearch = (row) =>
    (!rule || row.rule === rule) && (!tool || row.tool === tool) && words.every((word) => getSearchText(row).includes(word));
  /** @param {Row} row */
  const matchesStatus = (row) => !hiddenStatuses.includes(row.status);

  const foundCases = cases.filter(matchesSearch);
  const shownCases = foundCases.filter(matchesStatus);
  const shownChanges = changes.filter(matchesSearch).filter(matchesStatus);
  const summaries = summarizeRows([...shownCases, ...shownChanges]);
  // A tool that was not called has no case, so a search also looks at the tool's own row.
  const foundTools = new Set(search ? tools.filter(matchesSearch) : []);
  // An unverified check counts as skipped, even where it has no case.
  const showsUnverified = !search && !hiddenStatuses.includes("skip");
  const shownTools = tools.filter(
    (row) =>
      !isFiltered ||
      foundTools.has(row) ||
      summaries.has(`${row.scope}:tool:${row.tool}`) ||
      (showsUnverified && row.element.querySelector("td.unproven")),
  );
  const shownRows = [...shownCases, ...shownChanges, ...shownTools];

  showRows(shownRows, isFiltered);
  showSteps(shownTools);
  updateCounts(summaries);
  for (const table of selectAll(".grid, .matrix")) updateTable(/** @type {HTMLTableElement} */ (table), summaries);
  for (const checkbox of checkboxes) {
    const count = countCases(foundCases.filter((row) => row.status === checkbox.value));
    /** @type {Element} */ (checkbox.nextElementSibling).textContent = String(count);
  }
  selectAll("#shown")[0].textContent = isFiltered ? `${countCases(shownCases)} of ${countCases(cases)} cases` : "";
  selectAll("#nothing")[0].hidden = !isFiltered || shownRows.length > 0;
  for (const note of selectAll("#search-limit")) note.hidden = words.length === 0;

  if (search !== lastSearch) expandMatches(search ? [...shownCases, ...shownChanges] : [], [...foundTools]);
  lastSearch = search;
}

/** The keys of the counts, rules and cells that include `row`, as the template writes them. @param {Row} row */
function listKeys({ element, scope, rule, status, tool }) {
  if (!scope) return ["changes", `changes|${rule}`];
  const keys = [scope, `${scope}|${rule}`, `${scope}:tool:${tool}`, status, `${status}|${rule}`];
  return probeCells.has(element.id) ? [...keys, element.id, `${scope}:probe`] : keys;
}

/** @param {Row[]} rows */
function summarizeRows(rows) {
  /** @type {Map<string | undefined, Summary>} */
  const summaries = new Map();
  for (const row of rows) {
    for (const key of listKeys(row)) {
      const summary = summaries.get(key) ?? { counts: new Map(), scopes: new Set(), worst: row };
      summary.counts.set(row.word, (summary.counts.get(row.word) ?? 0) + row.weight);
      summary.scopes.add(row.scope);
      if (row.priority < summary.worst.priority) summary.worst = row;
      summaries.set(key, summary);
    }
  }
  return summaries;
}

/** Hides all other rows, and each group that then has none. @type {(rows: Row[], isFiltered: boolean) => void} */
function showRows(rows, isFiltered) {
  const shown = collectAncestors(rows.map((row) => row.element));
  for (const { element } of [...cases, ...changes, ...tools]) element.toggleAttribute("hidden", !shown.has(element));
  for (const group of selectAll("[data-group]")) group.hidden = isFiltered && !shown.has(group);
  for (const group of selectAll(".grouped")) {
    const [all, visible] = [".case", ".case:not([hidden])"].map((selector) => selectAll(selector, group).length);
    selectAll(".size", group)[0].textContent = visible < all ? `${visible} of ` : "";
  }
}

/** Hides the next steps that concern none of `shownTools`. @param {Row[]} shownTools */
function showSteps(shownTools) {
  const anchors = new Set(shownTools.flatMap((row) => selectAll("[data-step]", row.element).map((cell) => cell.dataset.step)));
  for (const step of selectAll(".step")) step.hidden = !anchors.has(step.id);
  for (const steps of selectAll(".steps")) steps.hidden = !steps.querySelector(".step:not([hidden])");
}

/** Makes each count, and each link of a rule, follow the filters. @param {Map<string | undefined, Summary>} summaries */
function updateCounts(summaries) {
  for (const label of selectAll("[data-count] > b")) {
    const count = summaries.get(label.parentElement?.dataset.count)?.counts.get(String(label.dataset.word));
    if (count) label.textContent = `${count} ${label.dataset.word}`;
    label.hidden = !count;
  }
  for (const element of selectAll("[data-key]")) element.hidden = !summaries.has(element.dataset.key);
  for (const link of selectAll(".rule-rows a, a.worst")) {
    const parent = /** @type {HTMLElement} */ (link.parentElement);
    const summary = summaries.get(parent.dataset.key);
    link.hidden = !summary || !needsAttention(summary.worst);
    if (!summary || link.hidden) continue;
    link.setAttribute("href", `#${summary.worst.element.id}`);
    for (const count of selectAll(".target-count b", parent)) count.textContent = String(summary.scopes.size);
  }
  for (const card of selectAll("#by-rule")) card.hidden = !card.querySelector(".part:not([hidden])");
}

/**
 * Empties the cells that have no matching case, and hides the rows and columns that are then empty.
 * @type {(table: HTMLTableElement, summaries: Map<string | undefined, Summary>) => void}
 */
function updateTable(table, summaries) {
  /** @type {Set<number>} */
  const shownColumns = new Set();
  for (const row of table.tBodies[0]?.rows ?? []) {
    row.hidden = true;
    for (const [index, cell] of [...row.cells].entries()) {
      if (!cell.dataset.cell) continue;
      const worst = summaries.get(cell.dataset.cell)?.worst;
      cell.className = worst?.status ?? "unmatched";
      if (!worst) continue;
      row.hidden = false;
      shownColumns.add(index);
      if (table.matches(".matrix")) updateMatrixCell(cell, worst);
    }
  }
  for (const row of table.rows) {
    for (const [index, cell] of [...row.cells].entries()) cell.hidden = index > 0 && !shownColumns.has(index);
  }
  findAncestor(table, ".grid-section, .matrix-card")?.toggleAttribute("hidden", shownColumns.size === 0);
}

/** @type {(cell: HTMLElement, worst: Row) => void} */
function updateMatrixCell(cell, worst) {
  const link = /** @type {HTMLElement} */ (cell.firstElementChild);
  const destination = needsAttention(worst) ? worst.element : findAncestor(worst.element, ".rule");
  link.setAttribute("href", `#${destination?.id}`);
  link.ariaLabel = `${worst.rule}: ${worst.status}`;
  link.children[0].textContent = String(checkboxes[statuses.indexOf(worst.status)].dataset.symbol);
}

/** Expands what a search found. @type {(matches: Row[], foundTools: Row[]) => void} */
function expandMatches(matches, foundTools) {
  for (const details of expandedBySearch) details.open = false;
  expandedBySearch.clear();
  const failures = matches.filter(needsAttention);
  const rows = [...(matches.length <= MAX_EXPANDED_MATCHES ? matches : failures), ...(failures.length ? [] : foundTools)];
  const elements = rows.map(({ element }) => (matches.length <= MAX_EXPANDED_CASES ? element : element.parentElement));
  for (const element of collectAncestors(elements)) {
    const isTooLarge = failures.length > MAX_EXPANDED_FAILURES && !element.matches(".target");
    if (element instanceof HTMLDetailsElement && !element.open && !isTooLarge) {
      element.open = true;
      expandedBySearch.add(element);
    }
  }
}

/** `elements` and all their ancestors. @param {(HTMLElement | null)[]} elements */
function collectAncestors(elements) {
  /** @type {Set<HTMLElement>} */
  const ancestors = new Set();
  for (let element of elements) {
    for (; element && !ancestors.has(element); element = element.parentElement) ancestors.add(element);
  }
  return ancestors;
}

/** Expands `element` and its ancestors. @param {HTMLElement} element */
function expandElement(element) {
  for (const ancestor of collectAncestors([element])) {
    if (ancestor instanceof HTMLDetailsElement) ancestor.open = true;
  }
}

/** Expands the element that `anchor` names, scrolls to it and gives it the focus. @param {string} anchor */
function revealAnchor(anchor) {
  linkedElement?.classList.remove("linked");
  const element = document.getElementById(anchor);
  const notice = /** @type {HTMLElement} */ (document.getElementById("stale-link"));
  notice.hidden = anchor === "" || element !== null;
  linkedElement = notice.hidden ? element : notice;
  if (!linkedElement) return;
  // A link may come from an earlier report, whose target is still here.
  if (!element) (document.getElementById(anchor.split("/")[0])?.firstElementChild ?? selectAll("#nothing")[0]).after(notice);
  if (linkedElement.closest("[hidden]")) {
    setFilters(new URLSearchParams());
    history.replaceState(null, "", buildUrl(anchor));
  }
  expandElement(linkedElement);
  linkedElement.classList.add("linked");
  const target = findAncestor(linkedElement, ".target");
  target?.style.setProperty("--heading", `${target.firstElementChild?.clientHeight}px`);
  const focused = selectAll(":scope > summary", linkedElement)[0] ?? Object.assign(linkedElement, { tabIndex: -1 });
  focused.focus({ preventScroll: true });
  linkedElement.scrollIntoView();
}

/** @param {string} fragment Such as `#ANCHOR?q=word`. */
function parseFragment(fragment) {
  const [anchor, ...query] = fragment.slice(1).split("?");
  return { anchor, filters: new URLSearchParams(query.join("?")) };
}

/** @type {(anchor: string, filters?: URLSearchParams) => string} */
function buildUrl(anchor, filters = readFilters()) {
  const fragment = anchor + (filters.size ? `?${filters}` : "");
  return location.href.split("#")[0] + (fragment && `#${fragment}`);
}

/** Shows what the URL names. After Back, the focus returns to the link that was followed. */
function followUrl() {
  const { anchor, filters } = parseFragment(location.hash);
  setFilters(filters);
  revealAnchor(anchor);
  const link = followedLinks.get(history.state);
  if (!link) return;
  expandElement(link);
  link.focus();
}

/** A link keeps the current filters, unless it has its own. @param {HTMLElement} link */
function followLink(link) {
  const { anchor, filters } = parseFragment(String(link.getAttribute("href")));
  // The state outlives a reload, so a counter could name another link.
  const state = Math.random();
  followedLinks.set(state, link);
  history.replaceState(state, "");
  history.pushState(null, "", buildUrl(anchor, filters.size ? filters : readFilters()));
  if (filters.size) setFilters(filters);
  revealAnchor(anchor);
}

function followControls() {
  applyFilters();
  const { anchor } = parseFragment(location.hash);
  const isShown = document.getElementById(anchor)?.closest("[hidden]") === null;
  history.replaceState(null, "", buildUrl(isShown ? anchor : ""));
}

/** Copies the link of the button's case, or else the code that precedes the button. @param {HTMLElement} button */
async function copyText(button) {
  const code = /** @type {HTMLElement} */ (button.previousElementSibling);
  const url = button.matches(".copy-link") && buildUrl(String(button.parentElement?.id), new URLSearchParams());
  button.dataset.text ??= String(button.textContent);
  try {
    await navigator.clipboard.writeText(url || String(code.textContent));
    button.textContent = "Copied";
  } catch {
    // A page on plain HTTP has no clipboard.
    if (url) history.replaceState(null, "", buildUrl(String(button.parentElement?.id)));
    else getSelection()?.selectAllChildren(code);
    button.textContent = url ? "Copy the address bar" : "Selected";
  }
  setTimeout(() => (button.textContent = String(button.dataset.text)), 2000);
}

document.addEventListener("click", (event) => {
  const clicked = /** @type {HTMLElement} */ (event.target);
  const link = clicked.closest("a");
  const details = clicked.closest("summary")?.parentElement;
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    followLink(link);
  } else if (details instanceof HTMLDetailsElement && details.id) {
    // `open` changes only after this event.
    const isNamed = parseFragment(location.hash).anchor === details.id;
    if (!details.open || isNamed) history.replaceState(null, "", buildUrl(details.open ? "" : details.id));
  } else if (clicked.matches(".copy")) {
    copyText(clicked);
  }
});
form.addEventListener("input", followControls);
form.addEventListener("submit", (event) => event.preventDefault());
// The fields are cleared only after the event.
form.addEventListener("reset", () => setTimeout(followControls));
addEventListener("popstate", followUrl);
addEventListener("pageshow", followUrl);

form.hidden = false;
document.body.classList.add("scripted");
// Scrolling must stop below the sticky filter bar, whose height depends on the window.
const measureFilterBar = () => document.documentElement.style.setProperty("--bar", `${form.offsetHeight}px`);
measureFilterBar();
new ResizeObserver(measureFilterBar).observe(form);
