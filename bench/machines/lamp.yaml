# Counts its events, so that a caller can wait for the next one.
id: lamp
context: {n: 0}
on: {next: {do: n += 1}}
