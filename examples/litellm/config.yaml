model_list:
  - model_name: chat
    litellm_params:
      model: openai/local
      api_base: os.environ/MODEL_BASE_URL
      api_key: os.environ/MODEL_API_KEY

general_settings:
  master_key: os.environ/LITELLM_MASTER_KEY

litellm_settings:
  callbacks: [memory_steward.gateway.litellm.plugin]

# Optional. The address and key may also come from MEMORY_STEWARD_ADDRESS and MEMORY_STEWARD_API_KEY.
callback_settings:
  memory_steward:
    memory: read-write
    # Keys whose requests may name their user in the `user` field.
    trusted_apps: [litellm_proxy_master_key]
