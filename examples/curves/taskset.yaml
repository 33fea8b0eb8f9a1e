# A search space that fits the TaskSet curves of Metz et al. (2020), for --simulate.
# docs/reference/simulated-tuning.md shows how to use it.
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: taskset
spec:
  parallelTrialCount: 8
  maxTrialCount: 5000
  objective: {type: minimize, goal: 0.55, objectiveMetricName: valid_loss}
  algorithm: {algorithmName: random}
  parameters:
    - {name: learning_rate, parameterType: double, feasibleSpace: {min: "1e-8", max: "10", distribution: logUniform}}
    - {name: epsilon, parameterType: double, feasibleSpace: {min: "1e-10", max: "1000", distribution: logUniform}}
    - {name: l1, parameterType: double, feasibleSpace: {min: "1e-8", max: "10", distribution: logUniform}}
    - {name: l2, parameterType: double, feasibleSpace: {min: "1e-8", max: "10", distribution: logUniform}}
    - {name: linear_decay, parameterType: double, feasibleSpace: {min: "1e-7", max: "1e-4", distribution: logUniform}}
    - {name: exponential_decay, parameterType: double, feasibleSpace: {min: "1e-6", max: "1e-3", distribution: logUniform}}
  trialTemplate:
    trialSpec:
      apiVersion: batch/v1
      kind: Job
      spec:
        template:
          spec:
            containers:
              - name: training
                resources:
                  limits: {nvidia.com/gpu: 1}
