// @ts-check
// Sorts and searches the ranking, and completes a badge's Markdown. The pages read well without it.
"use strict";

/** @param {HTMLTableElement} table */
function makeSortable(table) {
  const body = table.tBodies[0];
  const ranked = [...body.rows];
  const headers = [...table.rows[0].cells];
  const collator = new Intl.Collator(undefined, { numeric: true });

  /** @param {HTMLTableCellElement} header */
  function sortBy(header) {
    const isText = header.dataset.sort === "name";
    const current = header.getAttribute("aria-sort");
    const ascends = current ? current === "descending" : isText;
    /** @type {(a: string, b: string) => number} */
    const compare = isText ? collator.compare : (a, b) => Number(a) - Number(b);
    const keyed = ranked.map((row) => ({ row, value: row.cells[header.cellIndex]?.dataset.value }));
    // A row with no value stays last either way, and equal rows keep their rank.
    keyed.sort(({ value: a }, { value: b }) => {
      if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
      return ascends ? compare(a, b) : compare(b, a);
    });
    body.replaceChildren(...keyed.map(({ row }) => row));
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", ascends ? "ascending" : "descending");
  }

  for (const header of headers.filter((cell) => cell.dataset.sort)) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    button.addEventListener("click", () => sortBy(header));
    header.append(button);
  }
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLInputElement} input
 */
function makeSearchable(table, input) {
  const rows = [...table.tBodies[0].rows].map((row) => ({ row, text: (row.dataset.search ?? "").toLowerCase() }));

  function search() {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const { row, text } of rows) row.hidden = !words.every((word) => text.includes(word));
    const shown = rows.filter(({ row }) => !row.hidden).length;
    document.getElementById("shown")?.replaceChildren(words.length ? `${shown} of ${rows.length}` : "");
    document.getElementById("no-match")?.toggleAttribute("hidden", shown > 0);
  }

  input.hidden = false;
  input.addEventListener("input", search);
  // Going back restores the field's text without an input event.
  window.addEventListener("pageshow", search);
}

function completeBadge() {
  const site = new URL("..", location.href).href.replaceAll("(", "%28").replaceAll(")", "%29");
  document.querySelectorAll(".site").forEach((placeholder) => placeholder.replaceChildren(site));
  document.getElementById("site-hint")?.remove();
}

const ranking = document.querySelector(".ranking");
const field = document.getElementById("search");
if (ranking instanceof HTMLTableElement && field instanceof HTMLInputElement) {
  makeSortable(ranking);
  makeSearchable(ranking, field);
}
if (location.protocol.startsWith("http")) completeBadge();
