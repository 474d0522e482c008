rule_files: [../../docker/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'topicstorm_task_state{task="stuck",state="stalled"}', values: "1x33 stale"}
      - {series: 'topicstorm_task_state{task="stuck",state="down"}', values: "_x34 1x6"}
      - {series: 'topicstorm_task_state{task="slow",state="behind"}', values: "1x40"}
      - {series: 'topicstorm_lag_records{task="slow",partition="0"}', values: "200000+1000x40"}
      - {series: 'topicstorm_records_total{task="slow",outcome="used"}', values: "0+1000x40"}
      - {series: 'topicstorm_records_total{task="slow",outcome="rejected"}', values: "0+100x40"}
      - {series: 'topicstorm_late_posts_total{task="slow"}', values: "0+100x40"}
      - {series: 'topicstorm_errors_total{task="slow"}', values: "0+1x40"}
      - {series: 'topicstorm_unreported_windows{task="slow"}', values: "2x40"}
      - {series: 'topicstorm_last_window_timestamp_seconds{task="slow"}', values: "900x40"}
      - {series: 'topicstorm_lag_records{task="well",partition="0"}', values: "50x40"}
      - {series: 'topicstorm_records_total{task="well",outcome="used"}', values: "0+1000x40"}
      - {series: 'topicstorm_reachable{service="kafka"}', values: "0x40"}
      - {series: topicstorm_redis_used_bytes, values: "90x40"}
      - {series: topicstorm_redis_limit_bytes, values: "100x40"}
    promql_expr_test:
      - expr: count by (alertname, task) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="TopicstormStalled",task="stuck"}', value: 1}
          - {labels: '{alertname="TopicstormFallingBehind",task="slow"}', value: 1}
          - {labels: '{alertname="TopicstormManyRejected",task="slow"}', value: 1}
          - {labels: '{alertname="TopicstormManyLate",task="slow"}', value: 1}
          - {labels: '{alertname="TopicstormErrors",task="slow"}', value: 1}
          - {labels: '{alertname="TopicstormWindowsWaiting",task="slow"}', value: 1}
          - {labels: '{alertname="TopicstormServiceUnreachable"}', value: 1}
          - {labels: '{alertname="TopicstormRedisNearlyFull"}', value: 1}
