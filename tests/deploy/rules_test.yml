# For `promtool test rules`. A value such as 0+60x30 starts at 0 and grows by 60 a minute.
rule_files:
  - ../../deploy/prometheus/rules.yml

tests:
  - name: memory near the limit, and held timers
    interval: 1m
    input_series:
      - {series: 'statehive_memory_bytes{instance="a"}', values: 100+100x9}
      - {series: 'statehive_memory_limit_bytes{instance="a"}', values: 1000x9}
      - {series: 'statehive_timers_held{instance="a"}', values: 0 0 1}
    alert_rule_test:
      - {alertname: StatehiveMemoryNearLimit, eval_time: 5m}
      - alertname: StatehiveMemoryNearLimit
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a is near its --max-memory; from 75% it refuses growth.
              action: Find the definition with the most statehive_instance_bytes, or raise the limit.
      - {alertname: StatehiveTimersHeld, eval_time: 1m}
      - alertname: StatehiveTimersHeld
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a holds its timers, as its clock shows a downtime of over 30 days.
              action: Correct the clock, or if it is right, run statehive accept-clock.

  - name: a stay far beyond the state's record is stuck, though nothing has left the state since
    interval: 1m
    input_series:
      - {series: 'statehive_state_oldest_seconds{definition="job",state="busy"}', values: 0+60x180}
      - {series: 'statehive_state_duration_seconds_bucket{definition="job",state="busy",le="60"}', values: 100x180}
      - {series: 'statehive_state_duration_seconds_bucket{definition="job",state="busy",le="+Inf"}', values: 100x180}
      - {series: 'statehive_state_duration_seconds_count{definition="job",state="busy"}', values: 100x180}
    alert_rule_test:
      - {alertname: StatehiveInstanceStuck, eval_time: 9m}
      - alertname: StatehiveInstanceStuck
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning, definition: job, state: busy}
            exp_annotations:
              summary: An instance of job has been in busy for 3h 0m 0s, over ten times as long as 99% of stays there.
              action: statehive list --definition job --state busy --status running --no-transition-for 5m

  - name: a resting state, a state with a short record and a stay under five minutes are not stuck
    interval: 1m
    input_series:
      - {series: 'statehive_state_oldest_seconds{definition="elevator-door",state="closed"}', values: 0+60x60}
      - {series: 'statehive_state_duration_seconds_bucket{definition="elevator-door",state="closed",le="1"}', values: 100x60}
      - {series: 'statehive_state_duration_seconds_bucket{definition="elevator-door",state="closed",le="+Inf"}', values: 100x60}
      - {series: 'statehive_state_duration_seconds_count{definition="elevator-door",state="closed"}', values: 100x60}
      - {series: 'statehive_state_oldest_seconds{definition="job",state="rare"}', values: 0+60x60}
      - {series: 'statehive_state_duration_seconds_bucket{definition="job",state="rare",le="1"}', values: 99x60}
      - {series: 'statehive_state_duration_seconds_bucket{definition="job",state="rare",le="+Inf"}', values: 99x60}
      - {series: 'statehive_state_duration_seconds_count{definition="job",state="rare"}', values: 99x60}
      - {series: 'statehive_state_oldest_seconds{definition="job",state="quick"}', values: 290x60}
      - {series: 'statehive_state_duration_seconds_bucket{definition="job",state="quick",le="1"}', values: 100x60}
      - {series: 'statehive_state_duration_seconds_bucket{definition="job",state="quick",le="+Inf"}', values: 100x60}
      - {series: 'statehive_state_duration_seconds_count{definition="job",state="quick"}', values: 100x60}
    alert_rule_test:
      - {alertname: StatehiveInstanceStuck, eval_time: 1h}

  - name: faulted instances alert until they are mended
    interval: 1m
    input_series:
      - {series: 'statehive_instances{definition="job",status="faulted"}', values: 0 0 2 2 2 0}
      - {series: 'statehive_instances{definition="job",status="failed"}', values: 7x5}
    alert_rule_test:
      - {alertname: StatehiveInstancesFaulted, eval_time: 2m}
      - alertname: StatehiveInstancesFaulted
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, definition: job, status: faulted}
            exp_annotations:
              summary: job has faulted instances (2), which stand still until resumed or restarted.
              action: statehive list --definition job --status faulted
      - {alertname: StatehiveInstancesFaulted, eval_time: 5m}

  - name: overruns alert when they are many and a large share
    interval: 1m
    input_series:
      - {series: 'statehive_tick_duration_seconds_count{instance="overloaded"}', values: 0+2000x15}
      - {series: 'statehive_tick_overruns_total{instance="overloaded"}', values: 0+500x15}
      - {series: 'statehive_tick_duration_seconds_count{instance="busy"}', values: 0+3600x15}
      - {series: 'statehive_tick_overruns_total{instance="busy"}', values: 0+36x15}
      - {series: 'statehive_tick_duration_seconds_count{instance="quiet"}', values: 0+2x15}
      - {series: 'statehive_tick_overruns_total{instance="quiet"}', values: 0+1x15}
    alert_rule_test:
      - {alertname: StatehiveTicksOverrunning, eval_time: 4m}
      - alertname: StatehiveTicksOverrunning
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: overloaded}
            exp_annotations:
              summary: 25% of the ticks on overloaded overrun.
              action: Give the server more cores and --threads, or lower --tick-rate.

  - name: a failed store and a dead server each have their alert
    interval: 1m
    input_series:
      - {series: 'statehive_serving{instance="full"}', values: 1 0 0 0}
      - {series: 'up{job="statehive",instance="full"}', values: 1x3}
      - {series: 'up{job="statehive",instance="dead"}', values: 1 0 0 0}
      - {series: 'up{job="another",instance="unrelated"}', values: 0x3}
    alert_rule_test:
      - {alertname: StatehiveNotServing, eval_time: 1m}
      - {alertname: StatehiveDown, eval_time: 1m}
      - alertname: StatehiveNotServing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: full}
            exp_annotations:
              summary: full cannot write to its store, or has a worker thread that is stuck.
              action: Read the server's log, and check for a full disk.
      - alertname: StatehiveDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: statehive, instance: dead}
            exp_annotations:
              summary: Prometheus cannot scrape dead.
              action: Check that the server runs, and that Prometheus can reach its --metrics-listen.

  - name: a shard that moves is no alarm, and one that stays unserved is
    interval: 1m
    input_series:
      - {series: 'statehive_shards{job="statehive",instance="a"}', values: 64x5}
      - {series: 'statehive_shards{job="statehive",instance="b"}', values: 64x5}
      - {series: 'statehive_shards_served{job="statehive",instance="a"}', values: 32x5}
      - {series: 'statehive_shards_served{job="statehive",instance="b"}', values: 32 32 32 20 20 20}
    alert_rule_test:
      - {alertname: StatehiveShardsUnserved, eval_time: 3m}
      - alertname: StatehiveShardsUnserved
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: statehive}
            exp_annotations:
              summary: No node that Prometheus can see serves 12 of the shards.
              action: Run statehive cluster, and read the nodes' logs.

  - name: a damaged shard is an alarm at once
    interval: 1m
    input_series:
      - {series: 'statehive_shards_damaged{job="statehive",instance="a"}', values: 0 0 1}
      - {series: 'statehive_shards_damaged{job="statehive",instance="b"}', values: 0 0 1}
    alert_rule_test:
      - {alertname: StatehiveShardDamaged, eval_time: 1m}
      - alertname: StatehiveShardDamaged
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: statehive}
            exp_annotations:
              summary: 1 of the shards could not be loaded, and answer DATA_LOSS.
              action: Run statehive cluster, which says how to restore them.

  - name: a short history is an alarm, unless the server is new
    interval: 1m
    input_series:
      - {series: 'statehive_uptime_seconds{job="statehive",instance="a"}', values: 0+60x70}
      - {series: 'statehive_history_age_seconds{job="statehive",instance="a",definition="loud"}', values: 14x70}
      - {series: 'statehive_history_age_seconds{job="statehive",instance="a",definition="quiet"}', values: 0+60x70}
    alert_rule_test:
      - {alertname: StatehiveHistoryShort, eval_time: 30m}
      - alertname: StatehiveHistoryShort
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, job: statehive, definition: loud}
            exp_annotations:
              summary: The history of loud reaches back only 14s.
              action: Give the definition a retention, make it write less, or raise the size in --retention.

  - name: a backlog is an alarm well before its subscription breaks
    interval: 1m
    input_series:
      - {series: 'statehive_subscription_backlog_bytes{job="statehive",instance="a",subscription="mail"}', values: 40 60 100}
      - {series: 'statehive_subscription_max_backlog_bytes{job="statehive",instance="a",subscription="mail"}', values: 100x2}
      - {series: 'statehive_subscription_broken{job="statehive",instance="a",subscription="mail"}', values: 0 0 1}
    alert_rule_test:
      - {alertname: StatehiveBacklogLarge, eval_time: 0m}
      - alertname: StatehiveBacklogLarge
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, job: statehive, subscription: mail}
            exp_annotations:
              summary: The backlog of mail is at 60% of its cap.
              action: Start its members, or delete it if nobody needs it.
      - {alertname: StatehiveSubscriptionBroken, eval_time: 1m}
      - alertname: StatehiveSubscriptionBroken
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: statehive, subscription: mail}
            exp_annotations:
              summary: mail has reached its cap, and keeps no more changes.
              action: Read what it has kept, then delete it and make it again.
