"""A real LiteLLM proxy from its own environment, with the plug-in of this checkout."""

import asyncio
import os
import shutil
import socket
import subprocess
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx
import yaml

from tests.support.servers import ROOT, eventually

VENV = Path(os.environ.get("LITELLM_VENV") or ROOT / ".venv-litellm").absolute()
MASTER_KEY = "sk-master-key-for-tests-only-0123456789abcdef"

# LiteLLM would otherwise download each of these.
_BUNDLED = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"


def example_config():
    return yaml.safe_load((ROOT / "examples/litellm/config.yaml").read_text())


def config_with_keys(folder):
    """The example config, taking the keys that `litellm_keys.py` describes."""
    shutil.copy(Path(__file__).with_name("litellm_keys.py"), folder)
    config = example_config()
    config["general_settings"]["custom_auth"] = "litellm_keys.authenticate"
    return config


def _environment(steward_address):
    return {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(ROOT / "client"),
        "MEMORY_STEWARD_ADDRESS": steward_address,
        "LITELLM_MODE": "PRODUCTION",
        "LITELLM_TELEMETRY": "False",
        **{f"LITELLM_LOCAL_{name}": "True" for name in _BUNDLED.split()},
    }


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@asynccontextmanager
async def litellm_proxy(folder, config, steward_address, model_url):
    """Yields the proxy's base URL. Its log is `folder / "log"`."""
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    host, port = free_address().split(":")
    command = [VENV / "bin/litellm", "--config", folder / "config.yaml", "--host", host]
    environment = _environment(steward_address) | {
        "LITELLM_MASTER_KEY": MASTER_KEY,
        "MODEL_BASE_URL": model_url,
        "MODEL_API_KEY": "unused",
    }
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [*command, "--port", port], env=environment, stdout=log, stderr=log
        )

    async def ready():
        assert process.poll() is None, (folder / "log").read_text()[-3000:]
        with suppress(httpx.TransportError):
            return await http.get("/health/liveliness")

    try:
        async with httpx.AsyncClient(base_url=f"http://{host}:{port}", trust_env=False) as http:
            await eventually(ready, 300)
        yield f"http://{host}:{port}/v1"
    finally:
        process.terminate()
        await asyncio.to_thread(process.wait)
