# As prometheus.yml, for compose.cluster.yaml. Each node is scraped, and tells only of its shards.
global:
  scrape_interval: 2s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: statehive
    static_configs:
      - targets: ["node-1:9464", "node-2:9464", "node-3:9464"]
