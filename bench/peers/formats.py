"""`formats.py JOB FILE`: sums a column as a Python script would, or writes the workbook for that."""

import csv
import datetime
import sys


def sum_csv(path: str) -> float:
    with open(path, newline="") as file:
        return sum(float(row["amount"]) for row in csv.DictReader(file))


def sum_xlsx(path: str) -> float:
    import openpyxl

    with open(path, "rb") as file:
        sheet = openpyxl.load_workbook(file, read_only=True).worksheets[0]
        return float(sum(row[6] for row in sheet.iter_rows(min_row=2, values_only=True)))


def write_xlsx(path: str) -> float:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["id", "date", "customer", "city", "product", "quantity", "amount", "paid"])
    for n in range(100_000):
        day = datetime.date(2026, n % 12 + 1, n % 28 + 1)
        names = [f"Customer {n * 7919 % 10_007}", f"City {n % 97}", f"Part {n % 503}"]
        sheet.append([n, day, *names, n % 9 + 1, n * 31 % 100_000 / 4, n % 2 == 0])
    book.save(path)
    return 0


JOBS = {"csv": sum_csv, "xlsx": sum_xlsx, "write-xlsx": write_xlsx}
print(int(JOBS[sys.argv[1]](sys.argv[2]) + 0.5))
