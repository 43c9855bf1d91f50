version: v2
modules:
  - path: protos
lint:
  use:
    - STANDARD
    - COMMENT_MESSAGE
    - COMMENT_RPC
    - COMMENT_SERVICE
    - COMMENT_ENUM
  except:
    # The services are named for their roles: Router, Steward.
    - SERVICE_SUFFIX
