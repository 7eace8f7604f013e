definition: [../orders/order.yaml, ../orders/order-line.yaml]
scenarios:
  it is charged at the third attempt, and confirmed once every line is reserved:
    - {create: o, vars: {cents: 900, lines: [{sku: pen}, {sku: ink, count: 2}]}}
    - fail: Charge
    - advance: 1s
    - fail: Charge
    - {advance: 1s, expect: {tasks: []}}
    - advance: 1s
    - complete: Charge
      expect:
        - {state: reserving, children: [o/1, o/2]}
        - {id: o/1, tasks: [{Reserve: {sku: pen, count: 1}}]}
    - {complete: Reserve, id: o/2, expect: {id: o, children: [o/1]}}
    - {complete: Reserve, id: o/1, expect: {id: o, state: confirmed, status: succeeded}}
    - {advance: 90d, expect: [{exists: false}, {id: o/1, exists: false}]}
  a line that cannot be had undoes the rest:
    - {create: o, vars: {cents: 900, lines: [{sku: pen}, {sku: ink}]}}
    - complete: Charge
    - {complete: Reserve, id: o/1}
    - {fail: Reserve, id: o/2, noRetry: true, expect: {status: failed}}
    - expect: {tasks: [{Release: {lines: [{sku: pen, count: 1}]}}]}
    - complete: Release
    - {complete: Refund, expect: {state: cancelled, status: failed}}
  a line whose id is taken counts as missing:
    - {create: o/1, definition: order-line, vars: {sku: other, count: 1}}
    - {create: o, vars: {cents: 900, lines: [{sku: pen}]}}
    - {complete: Charge, expect: {state: undoing.releasing}}
  a declined card is not tried again:
    - {create: o, vars: {cents: 900, lines: [{sku: pen}]}}
    - {fail: Charge, noRetry: true, expect: {status: failed}}
  stopping it stops its lines:
    - {create: o, vars: {cents: 900, lines: [{sku: pen}]}}
    - complete: Charge
    - {control: stop, expect: {id: o/1, status: stopped, tasks: []}}
  a large order waits three days for approval:
    - {create: late, vars: {cents: 250000, lines: [{sku: desk}]}, expect: {actions: [ask-for-approval]}}
    - {create: refused, vars: {cents: 250000, lines: [{sku: desk}]}}
    - {send: reject, expect: {status: failed}}
    - {create: approved, vars: {cents: 250000, lines: [{sku: desk}]}}
    - advance: 2d
    - {send: approve, expect: {state: charging}}
    - {advance: 1d, expect: {id: late, state: cancelled}}
