# This folder is the chart, so that it can read the same alerts and dashboard that Compose mounts.
apiVersion: v2
name: statehive
description: A server for state machines, alone on a volume or as a cluster on PostgreSQL
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
