// Compares a bank's CSV with the books' spreadsheet, and writes what differs to differences.xlsx.
// Each has the columns `reference` and `amount`.
//   turnbox run examples/reconcile.ts --input '{"bank": "bank.csv", "books": "books.xlsx"}'

import { csv, fs, sqlite, xlsx } from "@arg/sdk";

const [
  {
    rows: [header, ...entries],
  },
] = xlsx.read(await fs.readBytes(input.books));

const db = sqlite.open();
db.insert("bank", csv.parse(await fs.readBytes(input.bank)));
db.insert(
  "books",
  entries.map((cells) => Object.fromEntries(header.map((name, column) => [name, cells[column]]))),
);

const differences = db.query(`
  with paid as (select trim(reference) reference, sum(amount) bank from bank group by 1),
       booked as (select trim(reference) reference, sum(amount) books from books group by 1)
  select reference, bank, books, round(total(bank) - total(books), 2) difference
  from paid full join booked using (reference)
  group by reference having difference != 0 order by abs(difference) desc`);

const total = ["Total", null, null, { formula: `SUM(D1:D${differences.length + 1})` }];
const columns = ["reference", "bank", "books", "difference"];
await fs.write("differences.xlsx", xlsx.write([{ name: "Differences", columns, rows: [...differences, total] }]));

export default differences;
