apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata: {name: demo}
spec:
  maxTrialCount: 2000
  objective:
    type: maximize
    goal: 0.97
    objectiveMetricName: accuracy
    metricStrategies: [{name: accuracy, value: latest}]
  algorithm:
    algorithmName: pbt
    algorithmSettings: [{name: n_population, value: "16"}, {name: resample_probability, value: "0.25"}]
  parameters:
    - {name: lr, parameterType: double, feasibleSpace: {min: "0.00001", max: "1", distribution: logUniform}}
    - {name: dropout, parameterType: double, feasibleSpace: {min: "0", max: "0.6"}}
  trialTemplate:
    trialSpec:
      spec:
        template:
          spec:
            containers: [{name: training, resources: {limits: {nvidia.com/gpu: 1}}}]
