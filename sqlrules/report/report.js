"use strict";
// Sorts, filters and pages tables that are already complete, so the page reads without it too.

// Until the tables are set up, the style sheet keeps thousands of rows from being laid out.
document.documentElement.classList.add("loading");

const collator = new Intl.Collator(undefined, { numeric: true });

class Listing {
  constructor(table) {
    this.table = table;
    this.original = [...table.tBodies[0].rows];
    this.rows = this.original;
    this.page = Number(table.dataset.page) || Infinity;
    this.limit = this.page;
    this.accepts = () => true;
    this.pager = table.dataset.page ? table.nextElementSibling : null;
    this.pager?.querySelector(".more").addEventListener("click", () => this.show(this.limit * 4));
    this.pager?.querySelector(".all").addEventListener("click", () => this.show(Infinity));
    for (const heading of table.tHead.rows[0].cells) {
      heading.addEventListener("click", () => this.sort(heading));
    }
    this.show(this.page);
  }

  sort(heading) {
    const isText = heading.classList.contains("text");
    const current = heading.getAttribute("aria-sort");
    const rising = current ? current === "descending" : isText || heading.matches(".rising");
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", rising ? "ascending" : "descending");

    const compare = isText ? collator.compare : (a, b) => a - b;
    const keyed = this.original.map((row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: isText ? cell.textContent : cell.dataset.sort };
    });
    // A cell with no value goes last in both directions.
    keyed.sort(
      (a, b) => (a.key === "") - (b.key === "") || (rising ? 1 : -1) * compare(a.key, b.key),
    );
    this.rows = keyed.map(({ row }) => row);
    const body = this.table.tBodies[0];
    body.replaceChildren();
    for (const row of this.rows) body.append(row);
    this.show(this.limit);
  }

  filter(accepts) {
    this.accepts = accepts;
    this.show(this.page);
  }

  show(limit) {
    this.limit = limit;
    let matching = 0;
    for (const row of this.rows) {
      row.hidden = !this.accepts(row);
      if (!row.hidden) matching += 1;
      // Unlike hidden rows, these are printed.
      row.classList.toggle("later", matching > limit);
    }
    if (!this.pager) return;
    const filtered = matching < this.rows.length;
    const [shown, found, total] = [Math.min(limit, matching), matching, this.rows.length].map(
      (count) => count.toLocaleString("en"),
    );
    this.pager.hidden = !filtered && matching <= limit;
    this.pager.classList.toggle("filtered", filtered);
    this.pager.firstElementChild.textContent = filtered
      ? `${found} of ${total} match the filter.`
      : `Showing ${shown} of ${total}.`;
    for (const button of this.pager.querySelectorAll("button")) button.hidden = matching <= limit;
  }
}

function connectFilters(listing) {
  const [filters, search, label, flagged] = ["filters", "search", "class", "flagged"].map((id) =>
    document.getElementById(id),
  );
  const textOf = (row) => `${row.cells[1].textContent} ${row.cells[2].textContent}`.toLowerCase();
  const apply = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    listing.filter(
      (row) =>
        (label.value === "" || row.dataset.class === label.value) &&
        (!flagged?.checked || "flagged" in row.dataset) &&
        words.every((word) => textOf(row).includes(word)),
    );
  };
  filters.addEventListener("input", apply);
  // A browser may restore the controls when the reader comes back to the page.
  window.addEventListener("pageshow", apply);
  filters.hidden = false;
}

document.addEventListener("DOMContentLoaded", () => {
  for (const table of document.querySelectorAll("table.sortable")) {
    const listing = new Listing(table);
    if (table.id === "rule-table") connectFilters(listing);
  }
  document.documentElement.classList.replace("loading", "ready");
});
