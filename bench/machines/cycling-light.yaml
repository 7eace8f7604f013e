# A traffic light with a cycle of 20 s, so a million make 150,000 transitions a second. Each starts
# at a random point of it.
id: cycling-light
delays: {offset: random() * 20000}
initial: starting
states:
  starting: {after: {offset: green}}
  green: {entry: [show-green], after: {10s: yellow}}
  yellow: {entry: [show-yellow], after: {2s: red}}
  red: {entry: [show-red], after: {8s: green}}
