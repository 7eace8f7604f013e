# An order, with a child for each line. If any line cannot be had, what was done is undone.
id: order
deleteAfterDone: 90d     # with its lines
context: {reserved: [], missing: 0}
contextTypes:
  cents: {type: integer, minimum: 1}
  lines:
    minItems: 1
    items: {properties: {sku: string, count: {type: integer, minimum: 1, default: 1}}}
initial: new
states:
  new:
    always:
      - {if: cents > 100000, target: approval}
      - charging
  approval:
    entry: [ask-for-approval]
    on: {approve: charging, reject: cancelled}
    after: {3d: cancelled}
  charging:
    invoke:
      src: Charge
      input: {cents: {expr: cents}}
      retry: {attempts: 5, delay: 1s, factor: 2, maxDelay: 1m}
      attemptTimeout: 30s
      onDone: reserving
      onError: cancelled
  reserving:
    entry:
      do: lines.forEach((line, index) => spawn('order-line', `${self}/${index + 1}`, line))
    on:
      statehive.child.done:
        - {if: event.data.status == 'succeeded', do: reserved.push(event.data.output)}
        - {do: missing += 1}
      statehive.spawn.failed: {do: missing += 1}
    always:
      - {if: children().length == 0 && missing == 0, target: confirmed}
      - {if: children().length == 0, target: undoing}
  undoing:
    initial: releasing
    onDone: cancelled
    states:
      releasing:
        invoke: {src: Release, input: {lines: {expr: reserved}}, retry: {attempts: 20, delay: 1m}, onDone: refunding}
      refunding:
        invoke: {src: Refund, input: {cents: {expr: cents}}, retry: {attempts: 20, delay: 1m}, onDone: undone}
      undone: {type: final}
  confirmed: {type: final}
  cancelled: {type: final, status: failed}
