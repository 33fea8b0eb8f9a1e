# Three CPU families and one GPU model, so that equal speed is a fair assumption.
cluster_name: one-gpu
provider: {type: aws, region: us-east-1}
max_workers: 400
head_node_type: head
available_node_types:
  head: {node_config: {InstanceType: m5.large}, resources: {CPU: 0}}
  c5.4xlarge: {node_config: {InstanceType: c5.4xlarge}, max_workers: 200}
  m5.4xlarge: {node_config: {InstanceType: m5.4xlarge}, max_workers: 200}
  r5.4xlarge: {node_config: {InstanceType: r5.4xlarge}, max_workers: 200}
  m5.16xlarge: {node_config: {InstanceType: m5.16xlarge}, max_workers: 200}
  g4dn.xlarge: {node_config: {InstanceType: g4dn.xlarge}, max_workers: 200}
  g4dn.4xlarge: {node_config: {InstanceType: g4dn.4xlarge}, max_workers: 200}
  g4dn.12xlarge: {node_config: {InstanceType: g4dn.12xlarge}, max_workers: 200}
