"""`python -m load`: check every ghz payload with grpcurl, then send the load that ghz would."""

import argparse
import asyncio
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import uvloop
from google.protobuf import descriptor_pool, json_format
from google.protobuf.message_factory import GetMessageClass

from benchmarks.harness import BadReply, at_rate
from tests.support.servers import ROOT, serving_process

# The first fills the memory that the others read.
SCENARIOS = ("record-turn", "assemble", "classify", "search")


def payloads(config, count=None):
    """What ghz sends: the data file's entries in turn, each with its request's number."""
    entries = json.loads((ROOT / config["data-file"]).read_text("utf-8"))
    texts = [json.dumps(entry) for entry in entries]
    return [
        texts[number % len(texts)].replace("{{.RequestNumber}}", str(number))
        for number in range(count or len(texts))
    ]


def check(address, config):
    """Like ghz, grpcurl learns the messages by reflection and reads JSON with Go's protobuf."""
    for payload in payloads(config):
        command = ["grpcurl", "-plaintext", "-d", "@", address, config["call"]]
        done = subprocess.run(command, input=payload, capture_output=True, text=True)
        if done.returncode:
            raise BadReply(f"{config['data-file']}: {payload[:200]}\n{done.stderr}")


async def drive(api, config, total, rate):
    method = descriptor_pool.Default().FindMethodByName(config["call"])
    send = getattr(getattr(api, method.containing_service.name), method.name)
    request_type = GetMessageClass(method.input_type)

    async def call(request):
        reply = await send(request, timeout=float(config["timeout"].removesuffix("s")))
        if getattr(reply, "degraded", False):
            raise BadReply

    # The numbers that the check has used are skipped, so that no text is sent twice.
    checked = len(payloads(config))
    texts = payloads(config, checked + total)[checked:]
    return await at_rate(call, [json_format.Parse(text, request_type()) for text in texts], rate)


async def run(args, data_dir):
    errors = 0
    async with serving_process(data_dir, telemetry={"log_level": "warning"}) as api:
        for name in SCENARIOS:
            config = json.loads((Path(__file__).parent / f"{name}.json").read_text())
            total, rate = args.total or config["total"], args.rps or config["rps"]
            await asyncio.to_thread(check, api.address, config)
            timings = await drive(api, config, total, rate)
            errors += timings.errors
            spread = [f"p{p} {timings.p(p):.1f} ms" for p in (50, 95, 99) if timings.ms]
            outcome = ", ".join([f"{timings.errors} errors", *spread])
            print(f"{name}: {total} calls at {rate}/s, {outcome}", flush=True)
    return errors


def count(text):
    if (number := int(text)) < 1:
        raise ValueError
    return number


def main():
    parser = argparse.ArgumentParser(prog="python -m load", description=__doc__)
    parser.add_argument("--total", type=count, help="calls in each scenario (default: its own)")
    parser.add_argument("--rps", type=count, help="calls a second (default: the scenario's own)")
    args = parser.parse_args()
    if not shutil.which("grpcurl"):
        sys.exit("error: grpcurl is not on the PATH.")
    try:
        with tempfile.TemporaryDirectory() as data_dir:
            errors = uvloop.run(run(args, data_dir))
    except BadReply as error:
        sys.exit(f"error: a payload was refused. {error}")
    if errors:
        sys.exit(f"error: {errors} calls failed, were late or were degraded.")


if __name__ == "__main__":
    main()
