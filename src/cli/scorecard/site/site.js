// @ts-check
// Sorts and searches the ranking, and completes a badge's Markdown. The pages read well without it.
"use strict";

// Laying out a thousand rows at each key would take seconds.
const PAGE = 100;

/**
 * @param {HTMLTableRowElement[]} rows
 * @param {HTMLTableCellElement} header
 * @param {boolean} ascends
 */
function sortedBy(rows, header, ascends) {
  /** @type {(a: string, b: string) => number} */
  const compare =
    header.dataset.sort === "name"
      ? new Intl.Collator(undefined, { numeric: true }).compare
      : (a, b) => Number(a) - Number(b);
  const keyed = rows.map((row) => ({ row, value: row.cells[header.cellIndex]?.dataset.value }));
  // A row with no value stays last either way, and equal rows keep their rank.
  keyed.sort(({ value: a }, { value: b }) => {
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    return ascends ? compare(a, b) : compare(b, a);
  });
  return keyed.map(({ row }) => row);
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLInputElement} input
 * @param {HTMLElement} more
 */
function enliven(table, input, more) {
  const body = table.tBodies[0];
  const ranked = [...body.rows];
  const headers = [...table.rows[0].cells];
  let ordered = ranked;

  /** @param {number} limit */
  function show(limit) {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = ordered.filter((row) => words.every((word) => row.dataset.search?.toLowerCase().includes(word)));
    body.replaceChildren(...matches.slice(0, limit));
    more.hidden = matches.length <= limit;
    more.textContent = `Show more (${matches.length - body.rows.length} left)`;
    document.getElementById("shown")?.replaceChildren(words.length ? `${matches.length} of ${ranked.length}` : "");
    document.getElementById("no-match")?.toggleAttribute("hidden", matches.length > 0);
  }

  for (const header of headers.filter((cell) => cell.dataset.sort)) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const current = header.getAttribute("aria-sort");
      const ascends = current ? current === "descending" : header.dataset.sort === "name";
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", ascends ? "ascending" : "descending");
      ordered = sortedBy(ranked, header, ascends);
      show(PAGE);
    });
  }
  more.addEventListener("click", () => {
    const firstNew = body.rows.length;
    show(firstNew + PAGE);
    body.rows[firstNew].querySelector("a")?.focus();
  });
  input.hidden = false;
  input.addEventListener("input", () => show(PAGE));
  // Going back restores the field's text without an input event.
  window.addEventListener("pageshow", () => show(Math.max(PAGE, body.rows.length)));
  show(PAGE);
  table.classList.add("live");
}

function completeBadge() {
  const site = new URL("..", location.href).href.replaceAll("(", "%28").replaceAll(")", "%29");
  document.querySelectorAll(".site").forEach((placeholder) => placeholder.replaceChildren(site));
  document.getElementById("site-hint")?.remove();
}

const ranking = document.querySelector(".ranking");
const field = document.getElementById("search");
const next = document.getElementById("more");
if (ranking instanceof HTMLTableElement && field instanceof HTMLInputElement && next) enliven(ranking, field, next);
if (location.protocol.startsWith("http")) completeBadge();
