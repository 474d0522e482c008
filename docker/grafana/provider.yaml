apiVersion: 1
providers:
  - {name: topicstorm, options: {path: /dashboards}}
