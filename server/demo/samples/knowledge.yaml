- product: ferry
  version: 2.1.0
  status: active
  source_url: ferry-2.1
- product: ferry
  version: 1.4.2
  status: archived
  source_url: ferry-1.4
