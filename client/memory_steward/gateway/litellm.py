"""The LiteLLM proxy plug-in: `callbacks: [memory_steward.gateway.litellm.plugin]`."""

import logging
from collections.abc import AsyncIterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.proxy import proxy_server

from memory_steward.gateway.access import Access, PluginSettings
from memory_steward.gateway.turns import Gateway, Round

REQUEST_ID_HEADER = "x-memory-request-id"

logger = logging.getLogger("memory_steward")


class Plugin(CustomLogger):  # type: ignore[misc]
    """LiteLLM skips hooks that a class inherits, so a subclass must define them all again."""

    def __init__(self, settings: PluginSettings) -> None:
        super().__init__()
        self._settings = settings
        self._gateway = Gateway(settings.connection, settings.timeout_seconds)
        # By the request's logging object. Its metadata is logged, and a caller can choose that
        # and the call's id.
        self._rounds: WeakKeyDictionary[object, Round] = WeakKeyDictionary()

    async def async_pre_call_hook(
        self, user_api_key_dict: Any, cache: Any, data: dict[str, Any], call_type: str
    ) -> dict[str, Any]:
        key = user_api_key_dict
        if call_type != "acompletion" or self._access(key) is Access.OFF:
            return data
        try:
            headers = data["proxy_server_request"]["headers"]
            headers = {name.lower(): value for name, value in headers.items()}
            user = self._user(key, data, headers)
            if round := await self._gateway.before(data["messages"], user, headers):
                self._rounds[data["litellm_logging_obj"]] = round
                data["messages"] = round.messages
        except Exception as error:
            # Malformed messages are LiteLLM's or the model's to refuse, in their own words.
            logger.warning("A request passed without memory: %r", error)
        return data

    async def async_post_call_success_hook(
        self, data: dict[str, Any], user_api_key_dict: Any, response: Any
    ) -> None:
        if self._round(data) and (choices := getattr(response, "choices", None)):
            message = choices[0].message
            self._finish(data, user_api_key_dict, message.content or "", _calls_tool(message))

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: Any, request_data: dict[str, Any]
    ) -> AsyncIterator[Any]:
        round, pieces, calls_tool = self._round(request_data), [], False
        try:
            async for chunk in response:
                for choice in getattr(chunk, "choices", ()) if round else ():
                    if not choice.index:
                        pieces.append(choice.delta.content or "")
                        calls_tool = calls_tool or _calls_tool(choice.delta)
                yield chunk
        finally:
            # An answer that the user stopped is kept as far as it got.
            if pieces:
                self._finish(request_data, user_api_key_dict, "".join(pieces), calls_tool)

    async def async_post_call_response_headers_hook(
        self, data: dict[str, Any], **_: Any
    ) -> dict[str, str] | None:
        round = self._round(data)
        return {REQUEST_ID_HEADER: round.prompt.request_id} if round and round.prompt else None

    def _round(self, data: Mapping[str, Any]) -> Round | None:
        call = data.get("litellm_logging_obj")
        return self._rounds.get(call) if call in self._rounds else None

    def _finish(self, data: Mapping[str, Any], key: Any, answer: str, calls_tool: bool) -> None:
        record = self._access(key) is Access.READ_WRITE
        try:
            round, sent = self._rounds[data["litellm_logging_obj"]], data["messages"]
            self._gateway.after(round, sent, answer, calls_tool=calls_tool, record=record)
        except Exception as error:
            # Another callback may have rewritten the messages. The caller still gets the answer.
            logger.warning("A turn was not recorded: %r", error)

    def _access(self, key: Any) -> Access:
        return self._settings.access(key.metadata or {})

    def _user(self, key: Any, data: Mapping[str, Any], headers: Mapping[str, str]) -> str:
        # With `user_header_mappings`, LiteLLM lets any caller's header replace the key's owner.
        mappings = proxy_server.general_settings.get("user_header_mappings") or []
        claims = [
            headers.get(str(mapping.get("header_name")).lower())
            for mapping in (mappings if isinstance(mappings, list) else [mappings])
            if str(mapping.get("litellm_user_role")).lower() == "internal_user"
        ]
        claim = next(filter(None, claims), None)
        return self._settings.user(
            key.api_key, None if claim else key.user_id, claim or data.get("user")
        )


def _calls_tool(message: Any) -> bool:
    return bool(getattr(message, "tool_calls", None) or getattr(message, "function_call", None))


def _configured() -> Plugin:
    given = (getattr(litellm, "callback_settings", None) or {}).get("memory_steward") or {}
    try:
        return Plugin(PluginSettings.parse(given))
    except (ValueError, OSError) as error:
        raise ValueError(f"callback_settings.memory_steward: {error}") from None


plugin = _configured()
