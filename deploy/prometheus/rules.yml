groups:
  - name: statehive-machines
    rules:
      # States in which an instance may stay for any length of time. Add a rule for each of yours.
      - record: statehive:resting_state
        expr: vector(1)
        labels: {definition: elevator-door, state: closed}

      # Each state is measured against its own record, so a final state, which nothing leaves, is
      # never stuck. The record goes back to the server's start: a window would empty, and the alert
      # end, just when every instance is stuck.
      - alert: StatehiveInstanceStuck
        expr: |
          (statehive_state_oldest_seconds > 300)
            > 10 * histogram_quantile(0.99, statehive_state_duration_seconds_bucket)
          and statehive_state_duration_seconds_count >= 100
          unless on (definition, state) statehive:resting_state
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            An instance of {{ $labels.definition }} has been in {{ $labels.state }} for
            {{ $value | humanizeDuration }}, over ten times as long as 99% of stays there.
          action: >-
            statehive list --definition {{ $labels.definition }} --state {{ $labels.state }}
            --status running --no-transition-for 5m

      - alert: StatehiveInstancesFaulted
        expr: statehive_instances{status="faulted"} > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.definition }} has faulted instances ({{ $value }}), which stand still until
            resumed or restarted.
          action: statehive list --definition {{ $labels.definition }} --status faulted

  - name: statehive-server
    rules:
      # Idle ticks are not counted, so on a quiet server a share alone could be one tick in two.
      - alert: StatehiveTicksOverrunning
        expr: |
          rate(statehive_tick_overruns_total[5m]) / rate(statehive_tick_duration_seconds_count[5m])
            > 0.1
          and increase(statehive_tick_overruns_total[5m]) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the ticks on {{ $labels.instance }} overrun."
          action: Give the server more cores and --threads, or lower --tick-rate.

      - alert: StatehiveNotServing
        expr: statehive_serving == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its store, or has a worker thread that is stuck."
          action: Read the server's log, and check for a full disk.

      - alert: StatehiveMemoryNearLimit
        expr: statehive_memory_near_limit == 1 or statehive_memory_bytes > 0.65 * statehive_memory_limit_bytes
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is near its --max-memory; from 75% it refuses growth."
          action: Find the definition with the most statehive_instance_bytes, or raise the limit.

      - alert: StatehiveTimersHeld
        expr: statehive_timers_held == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} holds its timers, as its clock shows a downtime of over 30 days."
          action: Correct the clock, or if it is right, run statehive accept-clock.

      - alert: StatehiveShardsUnserved
        expr: max by (job) (statehive_shards) - sum by (job) (statehive_shards_served) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No node that Prometheus can see serves {{ $value }} of the shards.
          action: Run statehive cluster, and read the nodes' logs.

      - alert: StatehiveShardDamaged
        expr: max by (job) (statehive_shards_damaged) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} of the shards could not be loaded, and answer DATA_LOSS."
          action: Run statehive cluster, which says how to restore them.

      - alert: StatehiveHistoryShort
        expr: |
          max by (job, definition) (statehive_history_age_seconds) < 600
          and on (job) min by (job) (statehive_uptime_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The history of {{ $labels.definition }} reaches back only {{ $value | humanizeDuration }}.
          action: Give the definition a retention, make it write less, or raise the size in --retention.

      - alert: StatehiveBacklogLarge
        expr: |
          max by (job, subscription) (
            statehive_subscription_backlog_bytes / statehive_subscription_max_backlog_bytes
          ) > 0.5
        labels: {severity: warning}
        annotations:
          summary: The backlog of {{ $labels.subscription }} is at {{ $value | humanizePercentage }} of its cap.
          action: Start its members, or delete it if nobody needs it.

      - alert: StatehiveSubscriptionBroken
        expr: max by (job, subscription) (statehive_subscription_broken) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.subscription }} has reached its cap, and keeps no more changes."
          action: Read what it has kept, then delete it and make it again.

      - alert: StatehiveDown
        expr: up{job=~"statehive(/.*)?"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot scrape {{ $labels.instance }}.
          action: Check that the server runs, and that Prometheus can reach its --metrics-listen.
