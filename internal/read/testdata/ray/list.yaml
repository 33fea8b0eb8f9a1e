---
-   task_id: 0101010101010101ffffffffffffffffffffffff1e000000
    attempt_number: 0
    name: ''
    state: GETTING_AND_PINNING_ARGS
    job_id: 1e000000
    actor_id: null
    type: NORMAL_TASK
    func_or_class_name: f
    parent_task_id: ffffffffffffffffffffffffffffffffffffffff1e000000
    node_id: 1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b
    worker_id: null
    worker_pid: null
    error_type: null
    language: PYTHON
    required_resources:
        memory: 1073741824.0
        CPU: 1.0
    runtime_env_info:
        serialized_runtime_env: '{"env_vars": {"TOKEN": "hunter2"}}'
    placement_group_id: null
    events:
    -   state: PENDING_ARGS_AVAIL
        created_ms: '2026-03-01 10:00:00'
    -   state: PENDING_NODE_ASSIGNMENT
        created_ms: '2026-03-01 10:00:02'
    -   state: SUBMITTED_TO_WORKER
        created_ms: '2026-03-01 10:00:03'
    -   state: RUNNING
        created_ms: '2026-03-01 10:00:03.249000'
    -   state: FINISHED
        created_ms: '2026-03-01 10:00:13.249000'
    -   state: GETTING_AND_PINNING_ARGS
        created_ms: '2026-03-01 10:00:03'
    profiling_data: {}
    creation_time_ms: '2026-03-01 10:00:00'
    start_time_ms: '2026-03-01 10:00:03.249000'
    end_time_ms: '2026-03-01 10:00:13.249000'
    task_log_info: null
    error_message: null
    is_debugger_paused: null
    call_site: null
    label_selector: {}
-   task_id: 0202020202020202ffffffffffffffffffffffff1e000000
    attempt_number: 0
    name: ''
    state: FAILED
    job_id: 1e000000
    actor_id: null
    type: NORMAL_TASK
    func_or_class_name: f
    parent_task_id: ffffffffffffffffffffffffffffffffffffffff1e000000
    node_id: 1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b
    worker_id: null
    worker_pid: null
    error_type: null
    language: PYTHON
    required_resources:
        CPU: 1.0
    runtime_env_info:
        serialized_runtime_env: '{"env_vars": {"TOKEN": "hunter2"}}'
    placement_group_id: null
    events:
    -   state: PENDING_ARGS_AVAIL
        created_ms: '2026-03-01 10:00:04'
    -   state: PENDING_NODE_ASSIGNMENT
        created_ms: '2026-03-01 10:00:04'
    -   state: RUNNING
        created_ms: '2026-03-01 10:00:05'
    -   state: FAILED
        created_ms: '2026-03-01 10:00:08'
    profiling_data: {}
    creation_time_ms: '2026-03-01 10:00:04'
    start_time_ms: '2026-03-01 10:00:05'
    end_time_ms: '2026-03-01 10:00:08'
    task_log_info: null
    error_message: null
    is_debugger_paused: null
    call_site: null
    label_selector: {}
-   task_id: 0202020202020202ffffffffffffffffffffffff1e000000
    attempt_number: 1
    name: ''
    state: FINISHED
    job_id: 1e000000
    actor_id: null
    type: NORMAL_TASK
    func_or_class_name: f
    parent_task_id: ffffffffffffffffffffffffffffffffffffffff1e000000
    node_id: 1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b
    worker_id: null
    worker_pid: null
    error_type: null
    language: PYTHON
    required_resources:
        CPU: 1.0
    runtime_env_info:
        serialized_runtime_env: '{"env_vars": {"TOKEN": "hunter2"}}'
    placement_group_id: null
    events:
    -   state: PENDING_ARGS_AVAIL
        created_ms: '2026-03-01 10:00:08'
    -   state: PENDING_NODE_ASSIGNMENT
        created_ms: '2026-03-01 10:00:08'
    -   state: RUNNING
        created_ms: '2026-03-01 10:00:09'
    -   state: FINISHED
        created_ms: '2026-03-01 10:00:19'
    profiling_data: {}
    creation_time_ms: '2026-03-01 10:00:08'
    start_time_ms: '2026-03-01 10:00:09'
    end_time_ms: '2026-03-01 10:00:19'
    task_log_info: null
    error_message: null
    is_debugger_paused: null
    call_site: null
    label_selector: {}
-   task_id: ffffffffffffffffacacacacacacacacacacacac1e000000
    attempt_number: 0
    name: ''
    state: FINISHED
    job_id: 1e000000
    actor_id: acacacacacacacacacacacac1e000000
    type: ACTOR_CREATION_TASK
    func_or_class_name: f
    parent_task_id: ffffffffffffffffffffffffffffffffffffffff1e000000
    node_id: 1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b
    worker_id: null
    worker_pid: null
    error_type: null
    language: PYTHON
    required_resources:
        GPU: 0.5
        CPU: 1.0
    runtime_env_info:
        serialized_runtime_env: '{"env_vars": {"TOKEN": "hunter2"}}'
    placement_group_id: null
    events:
    -   state: PENDING_ARGS_AVAIL
        created_ms: '2026-03-01 10:00:01'
    -   state: PENDING_NODE_ASSIGNMENT
        created_ms: '2026-03-01 10:00:01'
    -   state: RUNNING
        created_ms: '2026-03-01 10:00:04'
    -   state: FINISHED
        created_ms: '2026-03-01 10:00:05'
    profiling_data: {}
    creation_time_ms: '2026-03-01 10:00:01'
    start_time_ms: '2026-03-01 10:00:04'
    end_time_ms: '2026-03-01 10:00:05'
    task_log_info: null
    error_message: null
    is_debugger_paused: null
    call_site: null
    label_selector: {}
-   task_id: 0303030303030303acacacacacacacacacacacac1e000000
    attempt_number: 0
    name: ''
    state: FINISHED
    job_id: 1e000000
    actor_id: acacacacacacacacacacacac1e000000
    type: ACTOR_TASK
    func_or_class_name: f
    parent_task_id: ffffffffffffffffffffffffffffffffffffffff1e000000
    node_id: 1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b
    worker_id: null
    worker_pid: null
    error_type: null
    language: PYTHON
    required_resources: {}
    runtime_env_info:
        serialized_runtime_env: '{"env_vars": {"TOKEN": "hunter2"}}'
    placement_group_id: null
    events:
    -   state: PENDING_ARGS_AVAIL
        created_ms: '2026-03-01 10:00:05'
    -   state: PENDING_NODE_ASSIGNMENT
        created_ms: '2026-03-01 10:00:05'
    -   state: RUNNING
        created_ms: '2026-03-01 10:00:06'
    -   state: FINISHED
        created_ms: '2026-03-01 10:00:50'
    profiling_data: {}
    creation_time_ms: '2026-03-01 10:00:05'
    start_time_ms: '2026-03-01 10:00:06'
    end_time_ms: '2026-03-01 10:00:50'
    task_log_info: null
    error_message: null
    is_debugger_paused: null
    call_site: null
    label_selector: {}
-   task_id: 0404040404040404ffffffffffffffffffffffff1e000000
    attempt_number: 0
    name: ''
    state: FINISHED
    job_id: 1e000000
    actor_id: null
    type: NORMAL_TASK
    func_or_class_name: f
    parent_task_id: ffffffffffffffffffffffffffffffffffffffff1e000000
    node_id: 2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c
    worker_id: null
    worker_pid: null
    error_type: null
    language: PYTHON
    required_resources:
        CPU_group_0_9d9d9d9d9d9d9d9d9d9d9d9d9d9d1e000000: 2.0
        bundle_group_9d9d9d9d9d9d9d9d9d9d9d9d9d9d1e000000: 0.001
        CPU_group_9d9d9d9d9d9d9d9d9d9d9d9d9d9d1e000000: 2.0
    runtime_env_info:
        serialized_runtime_env: '{"env_vars": {"TOKEN": "hunter2"}}'
    placement_group_id: 9d9d9d9d9d9d9d9d9d9d9d9d9d9d1e000000
    events:
    -   state: PENDING_ARGS_AVAIL
        created_ms: '2026-03-01 10:00:21'
    -   state: PENDING_NODE_ASSIGNMENT
        created_ms: '2026-03-01 10:00:21'
    -   state: RUNNING
        created_ms: '2026-03-01 10:00:22'
    -   state: FINISHED
        created_ms: '2026-03-01 10:00:40'
    profiling_data: {}
    creation_time_ms: '2026-03-01 10:00:21'
    start_time_ms: '2026-03-01 10:00:22'
    end_time_ms: '2026-03-01 10:00:40'
    task_log_info: null
    error_message: null
    is_debugger_paused: null
    call_site: null
    label_selector: {}
-   task_id: 0505050505050505ffffffffffffffffffffffff1e000000
    attempt_number: 0
    name: ''
    state: RUNNING
    job_id: 1e000000
    actor_id: null
    type: NORMAL_TASK
    func_or_class_name: f
    parent_task_id: ffffffffffffffffffffffffffffffffffffffff1e000000
    node_id: 1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b
    worker_id: null
    worker_pid: null
    error_type: null
    language: PYTHON
    required_resources:
        node:10.0.0.7: 0.001
        CPU: 1.0
    runtime_env_info:
        serialized_runtime_env: '{"env_vars": {"TOKEN": "hunter2"}}'
    placement_group_id: null
    events:
    -   state: PENDING_ARGS_AVAIL
        created_ms: '2026-03-01 10:00:30'
    -   state: PENDING_NODE_ASSIGNMENT
        created_ms: '2026-03-01 10:00:30'
    -   state: RUNNING
        created_ms: '2026-03-01 10:00:30'
    profiling_data: {}
    creation_time_ms: '2026-03-01 10:00:30'
    start_time_ms: '2026-03-01 10:00:30'
    end_time_ms: null
    task_log_info: null
    error_message: null
    is_debugger_paused: null
    call_site: null
    label_selector: {}
...

---
-   actor_id: acacacacacacacacacacacac1e000000
    class_name: Model
    state: DEAD
    job_id: 1e000000
    name: ''
    node_id: 1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b
    pid: 0
    ray_namespace: ''
    serialized_runtime_env: '{"env_vars": {"TOKEN": "hunter2"}}'
    required_resources:
        GPU: 0.5
        CPU: 1.0
    death_cause: null
    is_detached: false
    placement_group_id: null
    repr_name: ''
    num_restarts: 0
    num_restarts_due_to_lineage_reconstruction: 0
    num_restarts_due_to_node_preemption: 0
    call_site: null
    label_selector: {}
...

---
-   placement_group_id: 9d9d9d9d9d9d9d9d9d9d9d9d9d9d1e000000
    name: ''
    creator_job_id: 1e000000
    state: REMOVED
    bundles:
    -   bundle_id:
            placement_group_id: 9d9d9d9d9d9d9d9d9d9d9d9d9d9d1e000000
            bundle_index: 0
        unit_resources:
            CPU: 2.0
        node_id: ''
        label_selector: {}
    -   bundle_id:
            placement_group_id: 9d9d9d9d9d9d9d9d9d9d9d9d9d9d1e000000
            bundle_index: 1
        unit_resources:
            CPU: 2.0
        node_id: ''
        label_selector: {}
    is_detached: false
    stats:
        creation_request_received_ns: '1772359215000000000'
        end_to_end_creation_latency_us: '6000000'
        scheduling_state: FINISHED
        scheduling_started_time_ns: '0'
        scheduling_latency_us: '0'
        scheduling_attempt: 0
        highest_retry_delay_ms: 0.0
...

---
-   node_id: 0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a
    node_ip: 10.0.0.7
    is_head_node: true
    state: ALIVE
    state_message: null
    node_name: ''
    resources_total:
        memory: 4.000 GiB
        node:__internal_head__: 1.0
    labels:
        ray.io/node-id: 0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a
    start_time_ms: '2026-03-01 09:55:00'
    end_time_ms: '1970-01-01 00:00:00'
-   node_id: 1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b
    node_ip: 10.0.0.7
    is_head_node: false
    state: ALIVE
    state_message: null
    node_name: ''
    resources_total:
        accelerator_type:T4: 1.0
        object_store_memory: 4.000 GiB
        GPU: 1.0
        memory: 11.000 GiB
        node:10.0.0.7: 1.0
        CPU: 4.0
    labels:
        ray.io/node-id: 1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b
    start_time_ms: '2026-03-01 09:59:00'
    end_time_ms: '1970-01-01 00:00:00'
-   node_id: 2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c
    node_ip: 10.0.0.7
    is_head_node: false
    state: DEAD
    state_message: null
    node_name: ''
    resources_total:
        accelerator_type:T4: 1.0
        node:10.0.0.8: 1.0
        GPU: 1.0
        memory: 10.875 GiB
        CPU: 4.0
    labels:
        ray.io/node-id: 2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c
    start_time_ms: '2026-03-01 10:00:20'
    end_time_ms: '2026-03-01 10:01:40'
...

