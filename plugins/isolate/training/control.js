// Calls, closures, classes, loops and promises.

class Tree {
  #children = [];

  constructor(depth) {
    this.weight = depth * 1.5;
    for (let n = 0; depth > 0 && n < 3; n++) this.#children.push(new Tree(depth - 1));
  }

  get total() {
    return this.#children.reduce((sum, child) => sum + child.total, this.weight);
  }

  *walk() {
    yield this;
    for (const child of this.#children) yield* child.walk();
  }
}

const divisor = (a, b) => (b === 0 ? a : divisor(b, a % b));
function paths(across, down) {
  return across < 1 || down < 1 ? 1 : paths(across - 1, down) + paths(across, down - 1);
}

const [tree, sieve] = [new Tree(7), new Uint8Array(40_000)];
let sum = tree.total + [...tree.walk()].length + paths(9, 9);
for (let n = 2; n < sieve.length; n++) {
  if (!sieve[n]) for (let multiple = n * 2; multiple < sieve.length; multiple += n) sieve[multiple] = 1;
  sum += divisor(n, 360) + Math.max(Math.floor(n / 3), n >> 2);
}

async function attempt(n) {
  if (n % 50 === 0) throw new RangeError(`${n} is round`);
  return { value: await n };
}
for (let n = 0; n < 4000; n++) {
  try {
    sum += (await attempt(n))?.value;
  } catch (error) {
    sum -= error.message.length;
  }
}
sum + (await Promise.all(Array.from({ length: 1000 }, async (_, n) => n))).length;
