definition: ../two-ones.yaml
scenarios:
  it accepts from the second 1 on:
    - send: 0
    - send: 1
    - {send: 0, expect: {accepting: false}}
    - {send: 1, expect: {accepting: true}}
    - {send: 0, expect: {accepting: true}}
    - {send: 1, expect: {accepting: true}}
