// Places an order, prints its label, and follows it to its end. See docs/packages.md.

import { Client } from "statehive";

const hive = new Client();
const order = process.argv[2];

const working = hive.work("PrintLabel", ({ input }) => ({ text: `To: ${input.address}` }));

await hive.create("order", order, { address: "12 Bee Lane" });
const changes = await hive.watch({ ids: [order] });
await hive.send(order, "pay");
for await (const change of changes) {
  if (change.entered.length > 0) console.log(order, "is", ...change.states);
  if (change.status === "succeeded") break;
}
await hive.close();
await working;
