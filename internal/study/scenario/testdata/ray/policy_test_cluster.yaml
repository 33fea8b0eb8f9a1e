# The cluster of Ray's autoscaling policy tests. Its sizes are the tests' own.
max_workers: 9999
provider: {type: mock}
head_node_type: empty_node
available_node_types:
  empty_node: {resources: {}}
  m4.16xlarge: {resources: {CPU: 64}, max_workers: 100}
  m4.4xlarge: {resources: {CPU: 16}, max_workers: 10000}
  m4.large: {resources: {CPU: 2}, max_workers: 10}
  p2.8xlarge: {resources: {CPU: 32, GPU: 8}, max_workers: 4}
  p2.xlarge: {resources: {CPU: 16, GPU: 1}, max_workers: 10}
