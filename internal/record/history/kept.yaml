# What a history keeps of each kind of object. A field that is not named here is dropped.
#
# A name with no value keeps a scalar, or a list or map of scalars. `all` keeps everything below it, and is only for
# fields that can hold nothing but names, selectors and amounts. "*" is any key.
# The rule for a list applies to its items.

parts:
  - &annotations
    kueue.x-k8s.io/queue-name:
    kueue.x-k8s.io/priority-class:
    kueue.x-k8s.io/workload:
    kueue.x-k8s.io/stopping:
    kueue.x-k8s.io/elastic-job:
    kueue.x-k8s.io/job-min-parallelism:
    kueue.x-k8s.io/pod-group-name:
    kueue.x-k8s.io/pod-group-total-count:
    kueue.x-k8s.io/is-group-workload:
    kueue.x-k8s.io/role-hash:
    kueue.x-k8s.io/podset-required-topology:
    kueue.x-k8s.io/podset-preferred-topology:
    kueue.x-k8s.io/podset-unconstrained-topology:
    kueue.x-k8s.io/podset-slice-required-topology:
    kueue.x-k8s.io/podset-slice-size:
    kueue.x-k8s.io/podset-group-name:
    scheduling.k8s.io/group-name:
    scheduling.volcano.sh/group-name:
    scheduling.volcano.sh/queue-name:
    scheduling.x-k8s.io/pod-group:
    pod-group.scheduling.sigs.k8s.io:
    pod-group.scheduling.sigs.k8s.io/min-available:
    pod-group-name:
    kai.scheduler/queue:
    karpenter.sh/do-not-disrupt:
    gpu-fraction:
    gpu-fraction-num-devices:
    gpu-memory:
    hami.io/node-nvidia-register:
    kubernetes.io/config.mirror:
    batch.kubernetes.io/job-completion-index:
    jobset.sigs.k8s.io/jobset-name:
    jobset.sigs.k8s.io/replicatedjob-name:
    resource.kubernetes.io/pod-claim-name:
  - &metadata
    name:
    namespace:
    uid:
    generation:
    creationTimestamp:
    deletionTimestamp:
    deletionGracePeriodSeconds:
    labels:
    annotations: *annotations
    ownerReferences: {apiVersion: , kind: , name: , uid: , controller: }
  - &conditions {type: , status: , reason: , lastTransitionTime: }
  - &taints {key: , operator: , value: , effect: , tolerationSeconds: }
  - &resources {requests: , limits: , claims: {name: , request: }}
  - &containers
    name:
    restartPolicy:
    resources: *resources
    ports: {containerPort: , hostPort: , hostIP: , protocol: }
  - &podSpec
    containers: *containers
    initContainers: *containers
    resources: *resources
    overhead:
    nodeName:
    nodeSelector:
    affinity: {nodeAffinity: all, podAffinity: all, podAntiAffinity: all}
    topologySpreadConstraints: all
    tolerations: *taints
    priority:
    priorityClassName:
    preemptionPolicy:
    schedulerName:
    subdomain:
    schedulingGates: {name: }
    schedulingGroup: {podGroupName: }
    workloadRef: {name: , podGroup: , podGroupReplicaKey: }
    hostNetwork:
    restartPolicy:
    activeDeadlineSeconds:
    terminationGracePeriodSeconds:
    resourceClaims:
      name:
      resourceClaimName:
      resourceClaimTemplateName:
      source: {resourceClaimName: , resourceClaimTemplateName: }
  - &template
    metadata: {labels: , annotations: *annotations}
    spec: *podSpec
  - &state
    running: {startedAt: }
    terminated: {startedAt: , finishedAt: , exitCode: , reason: }
  - &containerStatuses {name: , restartCount: , state: *state}
  - &jobSpec
    parallelism:
    completions:
    completionMode:
    suspend:
    backoffLimit:
    activeDeadlineSeconds:
    ttlSecondsAfterFinished:
    template: *template
  - &jobStatus {startTime: , completionTime: , succeeded: , failed: , conditions: *conditions}
  - &replicas
    "*": {replicas: , template: *template}
  - &kubeflow
    spec:
      runPolicy:
        suspend:
        activeDeadlineSeconds:
        schedulingPolicy: {minAvailable: , queue: , priorityClass: }
      pytorchReplicaSpecs: *replicas
      tfReplicaSpecs: *replicas
      xgbReplicaSpecs: *replicas
      paddleReplicaSpecs: *replicas
      jaxReplicaSpecs: *replicas
      mpiReplicaSpecs: *replicas
    status: *jobStatus
  - &rayCluster
    suspend:
    enableInTreeAutoscaling:
    headGroupSpec: {template: *template}
    workerGroupSpecs:
      groupName:
      replicas:
      minReplicas:
      maxReplicas:
      numOfHosts:
      suspend:
      template: *template
  - &gangPolicy {basic: {}, gang: {minCount: }}
  - &devices
    name:
    deviceClassName:
    allocationMode:
    count:
    adminAccess:
    selectors: {cel: {expression: }}
  - &claimSpec
    devices:
      requests: {<<: *devices, exactly: *devices, firstAvailable: *devices}
  - &device
    capacity: {"*": {value: }}
    attributes: {type: , productName: , brand: , architecture: , profile: }
  - &kubelet {maxPods: , podsPerCore: , kubeReserved: , systemReserved: , evictionHard: }

# Every object keeps these.
common:
  apiVersion:
  kind:
  metadata: *metadata

kinds:
  Node:
    spec: {unschedulable: , taints: *taints}
    status: {allocatable: , capacity: , conditions: *conditions}
  Pod:
    spec: *podSpec
    status:
      phase:
      reason:
      startTime:
      nominatedNodeName:
      conditions: *conditions
      containerStatuses: *containerStatuses
      initContainerStatuses: *containerStatuses
      resourceClaimStatuses: {name: , resourceClaimName: }
  Job: {spec: *jobSpec, status: *jobStatus}
  DaemonSet:
    spec: {template: *template}
  Namespace: {}
  PriorityClass: {value: , globalDefault: , preemptionPolicy: }

  ResourceClaim:
    spec: *claimSpec
    status:
      allocation:
        devices:
          results: {request: , driver: , pool: , device: , adminAccess: }
      reservedFor: {resource: , name: , uid: }
  ResourceClaimTemplate:
    spec: {spec: *claimSpec}
  ResourceSlice:
    spec:
      driver:
      nodeName:
      allNodes:
      nodeSelector: all
      pool: {name: , generation: , resourceSliceCount: }
      devices: {<<: *device, name: , nodeName: , basic: *device}

  Workload:
    spec:
      queueName:
      active:
      priority:
      priorityClassName:
      priorityClassSource:
      priorityClassRef: {group: , kind: , name: }
      maximumExecutionTimeSeconds:
      podSets: {name: , count: , minCount: , topologyRequest: , template: *template}
      podGroups: {name: , policy: *gangPolicy} # of Kubernetes' own kind of this name
    status:
      conditions: *conditions
      admission:
        clusterQueue:
        podSetAssignments: {name: , count: , flavors: , resourceUsage: , topologyAssignment: all}
      requeueState: {count: , requeueAt: }
      reclaimablePods: {name: , count: }
      schedulingStats:
        evictions: {reason: , underlyingCause: , count: }
  ClusterQueue:
    spec:
      cohort:
      cohortName:
      resourceGroups: all
      namespaceSelector: all
      queueingStrategy:
      preemption: all
      flavorFungibility:
      fairSharing:
      stopPolicy:
      admissionChecks:
      admissionChecksStrategy: all
      admissionScope:
  LocalQueue:
    spec: {clusterQueue: , stopPolicy: , fairSharing: }
  Cohort:
    spec: {parent: , parentName: , resourceGroups: all, fairSharing: }
  ResourceFlavor:
    spec: {nodeLabels: , nodeTaints: *taints, tolerations: *taints, topologyName: }
  Topology:
    spec: {levels: {nodeLabel: }}
  WorkloadPriorityClass: {value: }

  NodePool:
    spec:
      weight:
      replicas:
      limits:
      disruption:
        consolidationPolicy:
        consolidateAfter:
        expireAfter:
        budgets: {nodes: , schedule: , duration: , reasons: }
      template:
        metadata: {labels: , annotations: *annotations}
        spec:
          requirements: {key: , operator: , values: , minValues: }
          taints: *taints
          startupTaints: *taints
          nodeClassRef: {group: , kind: , name: }
          expireAfter:
          terminationGracePeriod:
          kubelet: *kubelet
  EC2NodeClass:
    spec:
      amiFamily:
      amiSelectorTerms: {alias: }
      instanceStorePolicy:
      blockDeviceMappings: {deviceName: , rootVolume: , ebs: {volumeSize: }}
      kubelet: *kubelet
  NodeClass:
    spec: {ephemeralStorage: {size: }}
  NodeOverlay: {}

  JobSet:
    spec:
      suspend:
      replicatedJobs:
        name:
        replicas:
        template:
          metadata: {labels: , annotations: *annotations}
          spec: *jobSpec
    status: {terminalState: , restarts: , conditions: *conditions}
  PyTorchJob: *kubeflow
  TFJob: *kubeflow
  XGBoostJob: *kubeflow
  PaddleJob: *kubeflow
  JAXJob: *kubeflow
  MPIJob: *kubeflow
  TrainJob:
    spec:
      suspend:
      runtimeRef: {kind: , name: }
      trainer: {numNodes: , resourcesPerNode: *resources}
    status: {conditions: *conditions}
  RayJob:
    spec:
      suspend:
      submissionMode:
      activeDeadlineSeconds:
      submitterPodTemplate: *template
      rayClusterSpec: *rayCluster
    status: {jobStatus: , jobDeploymentStatus: , rayClusterName: , startTime: , endTime: }
  RayCluster: {spec: *rayCluster}
  PodGroup:
    spec: {minMember: , minResources: , queue: , priorityClassName: , schedulingPolicy: *gangPolicy}
    status: {phase: }
