# One line of an order. When it ends, its order gets its status and its variables.
id: order-line
contextTypes: {sku: string, count: integer}
initial: reserving
states:
  reserving:
    invoke:
      src: Reserve
      input: {sku: {expr: sku}, count: {expr: count}}
      retry: {attempts: 3, delay: 10s}
      onDone: reserved
      onError: unavailable
  reserved: {type: final}
  unavailable: {type: final, status: failed}
