# One timer a second. Each instance starts at a random point of that second.
id: blinker
delays: {offset: random() * 1000}
initial: starting
states:
  starting: {after: {offset: lit}}
  lit: {after: {1s: dark}}
  dark: {after: {1s: lit}}
