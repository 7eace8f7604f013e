definition: ../loan-decision.yaml
setup:
  - {create: loan, vars: {income: 1000, debt: 100}}
scenarios:
  a light debt is approved:
    - expect: {state: eligible.clean-record.approve, accepting: true}

  more debt is reviewed, and then declined:
    - set: {debt: 400}
    - {send: decide, expect: {state: eligible.clean-record.review}}
    - set: {debt: 600}
    - {send: decide, expect: {state: decline}}

  one default is reviewed:
    - set: {debt: 0, defaults: 1}
    - {send: decide, expect: {state: eligible.review}}

  a minor is declined:
    - set: {age: 17}
    - {send: decide, expect: {state: decline}}
