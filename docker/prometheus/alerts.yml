groups:
  - name: topicstorm
    rules:
      - alert: TopicstormExporterDown
        expr: up{job="topicstorm"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "`topicstorm metrics` does not answer, so no other alert can fire."}
      - alert: TopicstormServiceUnreachable
        expr: topicstorm_reachable == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.service }} does not answer. Run `topicstorm doctor`."}
      - alert: TopicstormStalled
        expr: count by (task) (topicstorm_task_state{state=~"stalled|failing|down"})
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.task }} is stalled, failing or down. `topicstorm status` says why."}
      - alert: TopicstormFallingBehind
        expr: >-
          sum by (task) (topicstorm_lag_records) > 100000
          and sum by (task) (deriv(topicstorm_lag_records[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.task }} reads slower than posts arrive. Add workers and partitions."}
      - alert: TopicstormWindowsWaiting
        expr: topicstorm_unreported_windows > 0 and changes(topicstorm_last_window_timestamp_seconds[10m]) == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.task }} has closed windows with no topics. Run `topicstorm status`."}
      - alert: TopicstormErrors
        expr: increase(topicstorm_errors_total[15m]) > 5
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.task }} keeps failing. The console's Health view has the traces."}
      - alert: TopicstormManyRejected
        expr: >-
          sum by (task) (rate(topicstorm_records_total{outcome="rejected"}[10m]))
          > 0.05 * sum by (task) (rate(topicstorm_records_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 5% of {{ $labels.task }}'s records are rejected. Run `topicstorm dead-letters`."}
      - alert: TopicstormManyLate
        expr: >-
          sum by (task) (rate(topicstorm_late_posts_total[10m]))
          > 0.05 * sum by (task) (rate(topicstorm_records_total{outcome="used"}[10m]))
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 5% of {{ $labels.task }}'s posts come too late to be mined."}
      - alert: TopicstormRedisNearlyFull
        expr: topicstorm_redis_used_bytes > 0.85 * (topicstorm_redis_limit_bytes > 0)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Redis is over 85% full. Raise maxmemory, or lower a task's --keep-posts-mb."}
