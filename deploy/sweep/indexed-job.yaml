# Runs one shard of `rehearse compare` in each pod of an Indexed Job.
# This manifest has not been run on a live cluster.
#
# Set the image (deploy/katib/Dockerfile builds one) and the claim, which must be
# ReadWriteMany and hold scenario.yaml and the files that it names. When the Job
# is complete, run `rehearse merge sweep` on the volume or on a copy of it.
apiVersion: batch/v1
kind: Job
metadata:
  name: rehearse-sweep
spec:
  completionMode: Indexed
  completions: 8 # the N of --shard=auto/N below
  parallelism: 8
  backoffLimit: 16 # a pod that replaces another resumes its shard
  podFailurePolicy:
    rules:
      - action: FailJob # bad input fails every shard alike
        onExitCodes: {containerName: rehearse, operator: In, values: [2]}
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: rehearse
          image: registry.example.com/rehearse:latest
          workingDir: /data
          command: [/rehearse, compare]
          args:
            - scenario.yaml
            - --policy=fifo,easy
            - --seeds=1-100
            - --shard=auto/8
            - --out=sweep
          env:
            - {name: GOMEMLIMIT, value: 3500MiB} # the image's own is set for the Katib service
          resources:
            requests: {cpu: 2, memory: 4Gi}
            limits: {cpu: 2, memory: 4Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: rehearse-data}
