jobs:
  - {count: 500, strategy: STRICT_PACK, bundles: [{CPU: 1}, {CPU: 2}]}
  - {count: 500, strategy: STRICT_SPREAD, bundles: [{CPU: 1}, {CPU: 2}]}
