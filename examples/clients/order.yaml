# What the example clients drive. A paid order waits two seconds, and then needs a label.
id: order
context: {address: '', label: null}
initial: placed
states:
  placed:
    on: {pay: paid}
  paid:
    after: {2s: shipping}
    on: {hold: held}
  held:
    on: {release: paid}
  shipping:
    invoke:
      src: PrintLabel
      input: {address: {expr: address}}
      output: label
      onDone: shipped
  shipped: {type: final}
