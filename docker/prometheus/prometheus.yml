global:
  scrape_interval: 15s
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: topicstorm
    static_configs:
      - targets: ["metrics:9464"]
