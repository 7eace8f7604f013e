# A member of a squad. It fails when it dies, which is how its squad learns of that.
id: soldier
imports: [shared/combat.yaml]
deleteAfterDone: 1m
on:
  hit: {actions: [take-hit]}
stateTree:
  transitions:
    - {on: tick, if: hp <= 0, priority: high, target: failed}
    - {on: event, event: retreat, target: retreating}
  children:
    - name: wounded
      link: recover
    - name: fighting
      tasks: [{task: Attack}]
      transitions:
        - {on: tick, if: hp < WOUNDED, target: wounded}
    - name: retreating
      tasks: [{task: RunHome}]
