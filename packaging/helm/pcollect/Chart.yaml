apiVersion: v2
name: pcollect
description: Counts and samples Linux perf events on each node, by container
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
