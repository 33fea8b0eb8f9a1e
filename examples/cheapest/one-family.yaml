# Sizes of one CPU family at one price a core, and one GPU type: little to choose.
cluster_name: one-family
provider: {type: aws, region: us-east-1}
max_workers: 400
head_node_type: head
available_node_types:
  head: {node_config: {InstanceType: m5.large}, resources: {CPU: 0}}
  m5.xlarge: {node_config: {InstanceType: m5.xlarge}, max_workers: 200}
  m5.2xlarge: {node_config: {InstanceType: m5.2xlarge}, max_workers: 200}
  m5.4xlarge: {node_config: {InstanceType: m5.4xlarge}, max_workers: 200}
  m5.8xlarge: {node_config: {InstanceType: m5.8xlarge}, max_workers: 200}
  m5.16xlarge: {node_config: {InstanceType: m5.16xlarge}, max_workers: 200}
  g4dn.12xlarge: {node_config: {InstanceType: g4dn.12xlarge}, max_workers: 200}
