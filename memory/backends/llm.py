"""Any OpenAI-compatible chat endpoint, asked for strict JSON within a deadline."""

import asyncio
from typing import TypeVar

from pydantic import BaseModel, Field, HttpUrl, SecretStr, ValidationError

from memory.config_file import Section
from memory.errors import Unavailable

Answer = TypeVar("Answer", bound=BaseModel)


class LlmSettings(Section):
    base_url: HttpUrl
    model: str
    api_key: SecretStr | None = None
    deadline_seconds: float = Field(2.0, gt=0)


class Llm:
    def __init__(self, settings: LlmSettings) -> None:
        import httpx

        self.model = settings.model
        self._deadline = settings.deadline_seconds
        key = settings.api_key
        self._http = httpx.AsyncClient(
            base_url=str(settings.base_url),
            headers={"authorization": f"Bearer {key.get_secret_value()}"} if key else {},
            timeout=None,
        )

    async def ask(
        self, system: str, user: str, answer: type[Answer], deadline: float | None = None
    ) -> Answer:
        """Anything but a timely answer of the right shape is `Unavailable`. Redact `user` first."""
        import httpx

        schema = {"name": "answer", "strict": True, "schema": answer.model_json_schema()}
        request = {
            "model": self.model,
            "temperature": 0,
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
        try:
            async with asyncio.timeout(deadline or self._deadline):
                reply = await self._http.post("chat/completions", json=request)
            content = reply.raise_for_status().json()["choices"][0]["message"]["content"]
            return answer.model_validate_json(content)
        except TimeoutError as error:
            raise Unavailable("The LLM did not answer within its deadline.") from error
        except httpx.HTTPStatusError as error:
            raise Unavailable(f"The LLM answered HTTP {error.response.status_code}.") from error
        except httpx.HTTPError as error:
            raise Unavailable(f"The LLM cannot be reached ({type(error).__name__}).") from error
        except (ValidationError, ValueError, LookupError, TypeError) as error:
            raise Unavailable("The LLM's answer was not the JSON asked for.") from error

    async def close(self) -> None:
        await self._http.aclose()
