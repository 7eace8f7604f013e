# Events are numbered from 1, so `strays` counts any that was lost, repeated or overtaken.
id: ordered
context: {count: 0, strays: 0}
on:
  next:
    do: |
      count += 1
      if (event.data.n !== count) strays += 1
