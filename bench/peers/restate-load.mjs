// Sends events to Restate and waits for each answer:
// node restate-load.mjs PORT EVENT INSTANCES IN_FLIGHT SECONDS

// @ts-check
import { connect } from "node:http2";

const [port, type, instances, inFlight, seconds] = process.argv.slice(2);
const connection = connect(`http://127.0.0.1:${port}`);

/**
 * @param {number} number
 * @param {string} handler
 * @param {object} body
 * @returns {Promise<string>}
 */
function call(number, handler, body) {
  return new Promise((resolve, reject) => {
    const path = `/machine/machine-${number % Number(instances)}/${handler}`;
    let answer = "";
    connection
      .request({ ":method": "POST", ":path": path, "content-type": "application/json" })
      .on("response", ({ ":status": status }) => status === 200 || reject(new Error(`HTTP ${status}`)))
      .on("error", reject)
      .on("data", (piece) => (answer += piece))
      .on("end", () => resolve(answer))
      .end(JSON.stringify(body));
  });
}

/**
 * Gives how many calls were made.
 * @param {(number: number) => boolean} hasMore
 * @param {(number: number) => Promise<unknown>} makeCall
 */
async function keepInFlight(hasMore, makeCall) {
  let next = 0;
  const lane = async () => {
    while (hasMore(next)) await makeCall(next++);
  };
  await Promise.all(Array.from({ length: Number(inFlight) }, lane));
  return next;
}

await keepInFlight(
  (number) => number < Number(instances),
  (number) => call(number, "create", {}),
);
/** @type {number[]} */
const latencies = [];
const started = performance.now();
const sent = await keepInFlight(
  () => performance.now() - started < 1000 * Number(seconds),
  async (number) => {
    const sentAt = performance.now();
    await call(number, "send", { event: { type } });
    latencies.push(performance.now() - sentAt);
  },
);
const eventsPerSecond = (1000 * sent) / (performance.now() - started);
const medianMs = latencies.sort((a, b) => a - b)[sent >> 1];

// As `statehive bench` does, check that the ring of three states is where the events lead.
await keepInFlight(
  (number) => number < Math.min(Number(instances), 1000),
  async (number) => {
    const { value } = JSON.parse(await call(number, "snapshot", {}));
    const events = Math.ceil((sent - number) / Number(instances));
    if (value !== "abc"[events % 3]) throw new Error(`machine-${number} is in ${value}`);
  },
);
console.log(JSON.stringify({ eventsPerSecond, medianMs }));
connection.close();
