// Run once before the snapshot. It takes the path that every run takes, and must leave no trace
// that a script could see.
import { path } from "@arg/sdk";

const values = await Promise.all([1, 2].map(async (n) => ({ n, name: path.join("a", `${n}`) })));
export default JSON.parse(JSON.stringify(values));
