"""Any OpenAI-compatible chat endpoint, asked for strict JSON within a deadline."""

import asyncio
from functools import cache
from typing import Any

from pydantic import BaseModel, Field, HttpUrl, SecretStr, ValidationError

from memory.config_file import Section
from memory.errors import Unavailable

MAX_REPLY_BYTES = 1_000_000


class LlmSettings(Section):
    base_url: HttpUrl
    model: str
    api_key: SecretStr | None = None
    deadline_seconds: float = Field(2.0, gt=0)
    # None leaves it out of the request, for models that refuse any but their own.
    temperature: float | None = Field(0, ge=0)


class _Message(BaseModel):
    content: str


class _Choice(BaseModel):
    message: _Message


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


@cache
def _response_format(answer: type[BaseModel]) -> dict[str, Any]:
    schema = {"name": "answer", "strict": True, "schema": answer.model_json_schema()}
    return {"type": "json_schema", "json_schema": schema}


class Llm:
    def __init__(self, settings: LlmSettings) -> None:
        import httpx

        self.model = settings.model
        self._deadline = settings.deadline_seconds
        temperature = settings.temperature
        self._sampling = {} if temperature is None else {"temperature": temperature}
        key = settings.api_key
        self._http = httpx.AsyncClient(
            base_url=str(settings.base_url),
            headers={"authorization": f"Bearer {key.get_secret_value()}"} if key else {},
            timeout=None,
        )

    async def ask[Answer: BaseModel](
        self, system: str, user: str, answer: type[Answer], deadline: float | None = None
    ) -> Answer:
        """Anything but a timely answer of the right shape is `Unavailable`. Redact `user` first."""
        import httpx

        request = {
            "model": self.model,
            **self._sampling,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            "response_format": _response_format(answer),
        }
        try:
            async with asyncio.timeout(deadline or self._deadline):
                completion = _Completion.model_validate_json(await self._post(request))
            return answer.model_validate_json(completion.choices[0].message.content)
        except TimeoutError as error:
            raise Unavailable("The LLM did not answer within its deadline.") from error
        except httpx.HTTPStatusError as error:
            raise Unavailable(
                f"The LLM answered HTTP {error.response.status_code}. Check steward.llm."
            ) from error
        except httpx.HTTPError as error:
            raise Unavailable(f"The LLM cannot be reached ({type(error).__name__}).") from error
        except ValidationError as error:
            raise Unavailable("The LLM's answer was not the JSON asked for.") from error

    async def close(self) -> None:
        await self._http.aclose()

    async def _post(self, request: dict[str, Any]) -> bytearray:
        body = bytearray()
        async with self._http.stream("POST", "chat/completions", json=request) as reply:
            async for chunk in reply.raise_for_status().aiter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise Unavailable(f"The LLM's reply is over {MAX_REPLY_BYTES:,} bytes.")
        return body
