"""The test proxy's `custom_auth`, in place of its database of keys. It runs inside LiteLLM.

A key spells out its owner and its metadata: `sk-OWNER` or `sk-OWNER:MEMORY`.
"""

from litellm.proxy._types import UserAPIKeyAuth


async def authenticate(request, api_key):
    owner, _, memory = api_key.removeprefix("sk-").partition(":")
    metadata = {"memory_steward": memory} if memory else {}
    return UserAPIKeyAuth(api_key=api_key, user_id=owner or None, metadata=metadata)
