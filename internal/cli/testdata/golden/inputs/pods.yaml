items:
- {metadata: {name: n-0, labels: {zone: a}}, status: {allocatable: {cpu: 16, memory: 64Gi, pods: 4, nvidia.com/gpu: 4}}}
- {metadata: {name: n-1, labels: {zone: b}}, status: {allocatable: {cpu: 16, memory: 64Gi, pods: 4, nvidia.com/gpu: 4}}}
- {metadata: {name: n-2, labels: {zone: a}}, status: {allocatable: {cpu: 16, memory: 64Gi, pods: 4, nvidia.com/gpu: 4}}}
- {metadata: {name: d, ownerReferences: [{kind: DaemonSet, name: d}]}, spec: {nodeName: n-0, containers: [{resources: {requests: {cpu: 500m}}}]}}
- metadata: {name: p0, namespace: team-0, creationTimestamp: "2024-01-01T00:00:00Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:00:05Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:41:45Z"}}}]}
- metadata: {name: p1, namespace: team-1, creationTimestamp: "2024-01-01T00:00:00Z"}
  spec: {priority: 0, nodeSelector: {zone: a}, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:00:00Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:15:00Z"}}}]}
- metadata: {name: p2, namespace: team-0, creationTimestamp: "2024-01-01T00:00:10Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 500m, nvidia.com/gpu: 2}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:00:15Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:41:55Z"}}}]}
- metadata: {name: p3, namespace: team-1, creationTimestamp: "2024-01-01T00:02:10Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 2}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:05:30Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:08:50Z"}}}]}
- metadata: {name: p4, namespace: team-0, creationTimestamp: "2024-01-01T00:02:10Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:02:15Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:43:55Z"}}}]}
- metadata: {name: p5, namespace: team-1, creationTimestamp: "2024-01-01T00:02:10Z"}
  spec: {priority: 100, nodeSelector: {zone: a}, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 2}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:05:30Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:08:50Z"}}}]}
- metadata: {name: p6, namespace: team-0, creationTimestamp: "2024-01-01T00:02:20Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 4}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:05:40Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:47:20Z"}}}]}
- metadata: {name: p7, namespace: team-1, creationTimestamp: "2024-01-01T00:03:20Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 500m, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:03:20Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:06:40Z"}}}]}
- metadata: {name: p8, namespace: team-0, creationTimestamp: "2024-01-01T00:05:20Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 4}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:05:25Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:08:45Z"}}}]}
- metadata: {name: p9, namespace: team-1, creationTimestamp: "2024-01-01T00:05:30Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 500m, nvidia.com/gpu: 2}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:05:35Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:20:35Z"}}}]}
- metadata: {name: p10, namespace: team-0, creationTimestamp: "2024-01-01T00:07:30Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 4}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:07:35Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:10:55Z"}}}]}
- metadata: {name: p11, namespace: team-1, creationTimestamp: "2024-01-01T00:08:30Z"}
  spec: {priority: 0, nodeSelector: {zone: a}, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:11:50Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:26:50Z"}}}]}
- metadata: {name: p12, namespace: team-0, creationTimestamp: "2024-01-01T00:08:40Z"}
  spec: {priority: 0, nodeSelector: {zone: a}, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:08:40Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:12:00Z"}}}]}
- metadata: {name: p13, namespace: team-1, creationTimestamp: "2024-01-01T00:08:50Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 2}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:08:55Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:12:15Z"}}}]}
- metadata: {name: p14, namespace: team-0, creationTimestamp: "2024-01-01T00:09:00Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:09:00Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:24:00Z"}}}]}
- metadata: {name: p15, namespace: team-1, creationTimestamp: "2024-01-01T00:11:00Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 1}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:11:00Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:26:00Z"}}}]}
- metadata: {name: p16, namespace: team-0, creationTimestamp: "2024-01-01T00:11:00Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:11:05Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:26:05Z"}}}]}
- metadata: {name: p17, namespace: team-1, creationTimestamp: "2024-01-01T00:11:00Z"}
  spec: {priority: 100, nodeSelector: {zone: a}, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 1}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:14:20Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:29:20Z"}}}]}
- metadata: {name: p18, namespace: team-0, creationTimestamp: "2024-01-01T00:11:00Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 500m, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:14:20Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:29:20Z"}}}]}
- metadata: {name: p19, namespace: team-1, creationTimestamp: "2024-01-01T00:13:00Z"}
  spec: {priority: 0, nodeSelector: {zone: a}, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 2}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:16:20Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:31:20Z"}}}]}
- metadata: {name: p20, namespace: team-0, creationTimestamp: "2024-01-01T00:15:00Z"}
  spec: {priority: 0, nodeSelector: {zone: a}, containers: [{resources: {requests: {cpu: 500m, nvidia.com/gpu: 1}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:15:00Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:56:40Z"}}}]}
- metadata: {name: p21, namespace: team-1, creationTimestamp: "2024-01-01T00:15:00Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 4}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:15:00Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:18:20Z"}}}]}
- metadata: {name: p22, namespace: team-0, creationTimestamp: "2024-01-01T00:17:00Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 500m, nvidia.com/gpu: 1}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:20:20Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T01:02:00Z"}}}]}
- metadata: {name: p23, namespace: team-1, creationTimestamp: "2024-01-01T00:17:10Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 1}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:17:15Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:20:35Z"}}}]}
- metadata: {name: p24, namespace: team-0, creationTimestamp: "2024-01-01T00:17:20Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 1}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:17:25Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:20:45Z"}}}]}
- metadata: {name: p25, namespace: team-1, creationTimestamp: "2024-01-01T00:19:20Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 1}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:19:25Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:22:45Z"}}}]}
- metadata: {name: p26, namespace: team-0, creationTimestamp: "2024-01-01T00:19:30Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:19:30Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T01:01:10Z"}}}]}
- metadata: {name: p27, namespace: team-1, creationTimestamp: "2024-01-01T00:20:30Z"}
  spec: {priority: 0, nodeSelector: {zone: a}, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 2}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:20:30Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T01:02:10Z"}}}]}
- metadata: {name: p28, namespace: team-0, creationTimestamp: "2024-01-01T00:20:40Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 4}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:20:45Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:24:05Z"}}}]}
- metadata: {name: p29, namespace: team-1, creationTimestamp: "2024-01-01T00:20:40Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:24:00Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T01:05:40Z"}}}]}
- metadata: {name: p30, namespace: team-0, creationTimestamp: "2024-01-01T00:20:40Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 1}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:24:00Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T01:05:40Z"}}}]}
- metadata: {name: p31, namespace: team-1, creationTimestamp: "2024-01-01T00:20:40Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:20:40Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T01:02:20Z"}}}]}
- metadata: {name: p32, namespace: team-0, creationTimestamp: "2024-01-01T00:20:50Z"}
  spec: {priority: 100, nodeSelector: {zone: a}, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 1}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:24:10Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:27:30Z"}}}]}
- metadata: {name: p33, namespace: team-1, creationTimestamp: "2024-01-01T00:21:50Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 0}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:25:10Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:28:30Z"}}}]}
- metadata: {name: p34, namespace: team-0, creationTimestamp: "2024-01-01T00:22:00Z"}
  spec: {priority: 0, nodeSelector: {zone: a}, containers: [{resources: {requests: {cpu: 2, nvidia.com/gpu: 2}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:25:20Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:40:20Z"}}}]}
- metadata: {name: p35, namespace: team-1, creationTimestamp: "2024-01-01T00:23:00Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 500m, nvidia.com/gpu: 1}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:26:20Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:41:20Z"}}}]}
- metadata: {name: p36, namespace: team-0, creationTimestamp: "2024-01-01T00:25:00Z"}
  spec: {priority: 100, nodeSelector: {zone: a}, containers: [{resources: {requests: {cpu: 500m, nvidia.com/gpu: 1}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:25:05Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T01:06:45Z"}}}]}
- metadata: {name: p37, namespace: team-1, creationTimestamp: "2024-01-01T00:25:00Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 6, nvidia.com/gpu: 2}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:25:00Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:28:20Z"}}}]}
- metadata: {name: p38, namespace: team-0, creationTimestamp: "2024-01-01T00:25:00Z"}
  spec: {priority: 0, containers: [{resources: {requests: {cpu: 500m, nvidia.com/gpu: 2}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:25:05Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T00:28:25Z"}}}]}
- metadata: {name: p39, namespace: team-1, creationTimestamp: "2024-01-01T00:26:00Z"}
  spec: {priority: 100, containers: [{resources: {requests: {cpu: 500m, nvidia.com/gpu: 4}}}]}
  status: {phase: Succeeded, startTime: "2024-01-01T00:26:05Z", containerStatuses: [{state: {terminated: {finishedAt: "2024-01-01T01:07:45Z"}}}]}
