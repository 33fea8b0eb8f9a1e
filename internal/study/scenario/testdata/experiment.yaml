apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: e}
spec:
  parallelTrialCount: 2
  maxTrialCount: 4
  objective: {type: maximize, objectiveMetricName: score}
  algorithm: {algorithmName: grid}
  parameters:
    - {name: x, parameterType: int, feasibleSpace: {min: "1", max: "40"}}
    - {name: epochs, parameterType: int, feasibleSpace: {min: "1", max: "9"}}
  trialTemplate:
    trialParameters: [{name: x, reference: x}]
    trialSpec:
      spec:
        template:
          spec:
            containers:
              - name: training
                command: [sh, -c, 'for i in 1 2 3 4; do echo score=$((i * (${trialParameters.x} * 7 % 40))); done; touch $REHEARSE_CHECKPOINT_DIR/saved']
                resources: {limits: {nvidia.com/gpu: 2}}
