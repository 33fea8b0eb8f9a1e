# The entry for runtime.suggestions in Katib's katib-config.yaml, for those who
# keep that file in a kustomization. It replaces the entry of the same name.
runtime:
  suggestions:
    - algorithmName: pbt
      image: REGISTRY/rehearse-katib:TAG
      # Add "--prune" to delete the checkpoints that no trial can need any more.
      args: []
      persistentVolumeClaimSpec:
        accessModes: [ReadWriteMany]
        resources:
          requests:
            storage: 5Gi
