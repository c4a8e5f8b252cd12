// Reshaping records, as a script does between reading files and reporting.

const cities = ["Lagos", "São Paulo", "Oslo", "京都", "Perth"];
const orders = [];
for (let id = 0; id < 4000; id++) {
  const items = [id % 7, id % 11].map((sku) => ({ sku: `sku-${sku}`, count: (id % 4) + 1, price: sku * 1.25 }));
  orders.push({ id, city: cities[id % 5], isPaid: id % 3 !== 0, note: id % 9 ? null : 'say "hi"\n', items });
}

const copies = JSON.parse(JSON.stringify(orders));
const total = ({ items }) => items.reduce((sum, { count, price }) => sum + count * price, 0);
const paid = copies.filter((order) => order.isPaid).map((order) => ({ ...order, total: total(order) }));
paid.sort((a, b) => b.total - a.total || a.id - b.id);

const [byCity, skus, counts] = [new Map(), new Set(), {}];
for (let round = 0; round < 5; round++) {
  for (const { id, city, items } of paid) {
    const key = city + ":" + (id % 200);
    if (!byCity.has(key)) byCity.set(key, []);
    byCity.get(key).push(id);
    for (const { sku } of items) {
      skus.add(sku);
      counts[sku] = (counts[sku] ?? 0) + 1;
    }
  }
}

const summary = Object.fromEntries([...byCity].map(([key, ids]) => [key, ids.slice(0, 3).concat(ids.length)]));
const ranked = Object.entries(counts).toSorted(([a], [b]) => (a < b ? -1 : 1));
const found = Array.from(skus).filter((sku) => paid.some((order) => order.items.find((item) => item.sku === sku)));
JSON.stringify({ summary, ranked, found, keys: Object.keys(summary).sort() }, null, 2).length;
