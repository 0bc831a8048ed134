// A table that shows a page of its rows at a time, so that it is as quick with many as with few.

import { button, element } from "./dom.js";
import { fixed } from "./format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} name
 * @property {(row: Row) => string} text
 * @property {(row: Row) => number | null} [value] What it is sorted by, if not its text.
 * @property {(row: Row) => string} [tint]
 * @property {string} [style] `minor` is left out on a phone, and `words` is set to the left.
 */

const PAGE = 10;

/** @template Row */
export class Table {
  page = 0;
  /** @type {Row | null} */
  current = null;
  /** @type {{column: Column<Row>, sign: number} | null} */
  order = null;

  /** @param {Row[]} rows @param {Column<Row>[]} columns @param {(row: Row) => void} onChoose */
  constructor(rows, columns, onChoose) {
    this.all = rows;
    this.rows = rows;
    this.columns = columns;
    this.onChoose = onChoose;
    this.heads = columns.map((column) => element("th", column.style, button(column.name, () => this.sortBy(column))));
    this.body = element("tbody");
    this.count = element("span");
    const turn = (/** @type {number} */ pages) => () => this.turnTo(this.page + pages);
    const turners = [button("«", turn(-Infinity), "First page"), button("‹", turn(-1), "Previous page"), button("›", turn(1), "Next page"), button("»", turn(Infinity), "Last page")];
    const table = element("table", "", element("thead", "", element("tr", "", ...this.heads)), this.body);
    this.root = element("div", "", element("div", "scroll", table), element("div", "pager", this.count, element("span", "buttons", ...turners)));
    this.turnTo(0);
  }

  /** Shows only some rows. @param {(row: Row) => boolean} isWanted */
  filter(isWanted) {
    this.rows = this.all.filter(isWanted);
    this.arrange();
  }

  /** Sorts by a column, or reverses it. @param {Column<Row>} column */
  sortBy(column) {
    const sign = this.order?.column === column ? -this.order.sign : -1;
    this.order = { column, sign };
    this.heads.forEach((head, place) => (head.ariaSort = this.columns[place] === column ? (sign > 0 ? "ascending" : "descending") : null));
    this.arrange();
  }

  arrange() {
    if (this.order) {
      const { column, sign } = this.order;
      const keyed = this.rows.map((row) => ({ row, key: column.value ? (column.value(row) ?? sign * Infinity) : column.text(row) }));
      this.rows = keyed.sort((one, other) => sign * (Number(one.key > other.key) - Number(one.key < other.key))).map(({ row }) => row);
    }
    this.turnTo(0);
  }

  /** Marks a row, and turns to its page. @param {Row} row */
  mark(row) {
    const hadFocus = this.body.contains(document.activeElement);
    const place = this.rows.indexOf(row);
    this.current = row;
    this.turnTo(place < 0 ? this.page : Math.floor(place / PAGE));
    if (hadFocus) this.body.rows[place % PAGE]?.focus({ preventScroll: true });
  }

  /** Chooses the row so many after the marked one. @param {number} rows */
  step(rows) {
    const next = this.rows[this.current === null ? 0 : this.rows.indexOf(this.current) + rows];
    if (next) this.onChoose(next);
  }

  /** @param {number} page */
  turnTo(page) {
    this.page = Math.max(0, Math.min(Math.ceil(this.rows.length / PAGE) - 1, page));
    const [first, total] = [this.page * PAGE, this.rows.length];
    this.body.replaceChildren(...this.rows.slice(first, first + PAGE).map((row) => this.line(row)));
    this.count.textContent = total === 0 ? "None" : `${fixed(first + 1, 0)} to ${fixed(Math.min(total, first + PAGE), 0)} of ${fixed(total, 0)}`;
  }

  /** @param {Row} row */
  line(row) {
    const cells = this.columns.map(({ text, tint, style }) => element("td", `${style ?? ""} ${tint?.(row) ?? ""}`, text(row)));
    const line = element("tr", "", ...cells);
    line.tabIndex = 0;
    line.ariaCurrent = row === this.current ? "true" : null;
    line.addEventListener("click", () => this.onChoose(row));
    line.addEventListener("keydown", (event) => {
      const rows = { Enter: 0, " ": 0, ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (rows === undefined) return;
      event.preventDefault();
      this.current = row;
      this.step(rows);
    });
    return line;
  }
}
