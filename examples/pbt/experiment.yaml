# From the top of the repository:  rehearse tune examples/pbt/experiment.yaml
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: spirals
spec:
  parallelTrialCount: 2
  maxTrialCount: 64
  maxFailedTrialCount: 3
  resumePolicy: FromVolume
  objective:
    type: minimize
    objectiveMetricName: loss
    additionalMetricNames: [accuracy]
    metricStrategies:
      - {name: loss, value: latest}
      - {name: accuracy, value: latest}
  algorithm:
    algorithmName: pbt
    algorithmSettings:
      - {name: suggestion_trial_dir, value: /checkpoint}
      - {name: n_population, value: "8"}
      - {name: truncation_threshold, value: "0.25"}
      - {name: resample_probability, value: "0.25"}
  parameters:
    - name: lr
      parameterType: double
      feasibleSpace: {min: "0.0005", max: "0.5", distribution: logUniform}
    - name: weight_decay
      parameterType: double
      feasibleSpace: {min: "0.000001", max: "0.01", distribution: logUniform}
  trialTemplate:
    primaryContainerName: training
    trialParameters:
      - {name: lr, reference: lr}
      - {name: weightDecay, reference: weight_decay}
    trialSpec:
      apiVersion: batch/v1
      kind: Job
      spec:
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: training
                image: golang:1.26
                command: [go, run, ./examples/pbt]
                args:
                  - --lr=${trialParameters.lr}
                  - --weight-decay=${trialParameters.weightDecay}
                  - --epochs=10
                  - --checkpoint=/checkpoint
                resources:
                  limits: {cpu: "1", memory: 256Mi}
