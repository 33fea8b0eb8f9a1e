# The entries for runtime.suggestions in Katib's katib-config.yaml, for those who keep that
# file in a kustomization. Each replaces the entry of the same name; take the ones you want.
runtime:
  suggestions:
    - algorithmName: pbt
      image: REGISTRY/rehearse-katib:TAG
      # Add "--prune" to delete the checkpoints that no trial can need any more.
      args: []
      # All that the service needs of root: to use files of any user, and to give copies to their owner.
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
          add: [CHOWN, DAC_OVERRIDE]
      persistentVolumeClaimSpec:
        accessModes: [ReadWriteMany]
        resources:
          requests:
            storage: 5Gi
    - algorithmName: bayesianoptimization
      image: REGISTRY/rehearse-katib:TAG
    - algorithmName: cmaes
      image: REGISTRY/rehearse-katib:TAG
    - algorithmName: grid
      image: REGISTRY/rehearse-katib:TAG
    - algorithmName: hyperband
      image: REGISTRY/rehearse-katib:TAG
    - algorithmName: multivariate-tpe
      image: REGISTRY/rehearse-katib:TAG
    - algorithmName: random
      image: REGISTRY/rehearse-katib:TAG
    - algorithmName: sobol
      image: REGISTRY/rehearse-katib:TAG
    - algorithmName: tpe
      image: REGISTRY/rehearse-katib:TAG
