# Counts all that happens to it, so that anything lost, repeated or out of order shows.
id: account
context: {partner: "", adds: 0, notes: 0, steps: 0, beats: 0, misordered: 0, ledger: []}
initial: open
on:
  add:
    # The ledger is large, so that the records are edits.
    do: |
      adds += 1; send(partner, "note", {n: adds})
      ledger = [...ledger.slice(-9), "".padEnd(100, ".") + adds]
  note:
    do: notes += 1; if (event.data.n != notes) misordered += 1
  step:
    do: steps += 1; if (event.data.n != steps) misordered += 1
  close: .closed
states:
  open:
    after:
      400ms: {target: open, reenter: true, do: beats += 1}
  closed: {}
