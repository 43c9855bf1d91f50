import asyncio
import json
import os
import shutil
import subprocess

import pytest

from memory.backends.hub import model_file
from memory.errors import EncoderMismatch, InvalidFile
from server.settings import load_settings
from tests.support.assembly import assemble, docs_of, texts
from tests.support.knowledge import sync_docs
from tests.support.memory import fact_texts, record
from tests.support.needs import needed
from tests.support.servers import cli, serving

QUESTION = "Why does Ferry retry a failed job where I live?"


async def furnish(api):
    await sync_docs(api, docs_of("2.1"), "ferry", "2.1")
    await record(api, "I live in Oslo.", "t1")
    assert await fact_texts(api) == ["I live in Oslo."]
    return await ask(api)


async def ask(api):
    return await assemble(api, QUESTION, session_id="s1", mode_override="MODE_ENGINEERING")


async def test_the_demo_plays_whatever_the_environment_names(tmp_path):
    real = {"MEMORY_STEWARD_DATA_DIR": str(tmp_path / "real"), "MEMORY_STEWARD_API_KEY": "msk_x"}
    done = await cli("demo", env=os.environ | real)
    assert (done.returncode, done.stderr) == (0, "")
    for part in ("(ferry 1.4.2,", '"final_reminder"', "simulated", "(cache,", "the same envelope"):
        assert part in done.stdout
    assert not (tmp_path / "real").exists()


async def test_assemble_prints_the_prompt_and_keeps_text_from_the_terminal(api):
    text = "Why is \x1b[2J\u202e this here?"
    done = await cli("assemble", "-", "--explain", "--address", api.address, stdin=text)
    assert json.loads(done.stdout)["current_objective"]["instruction"] == text
    assert not {"\x1b", "\u202e"} & set(done.stdout)
    assert "committed" in done.stderr

    done = await cli("assemble", "Hi", "--provider", "OpenAI-Chat", "--address", api.address)
    assert json.loads(done.stdout)["messages"][0]["role"] == "system"
    done = await cli("assemble", "Hi", "--budget", 5, "--address", api.address)
    assert (done.returncode, done.stderr[:24]) == (1, "error: token_budget is 5")


async def test_grpcurl_calls_it_through_reflection(api):
    command = [needed(shutil.which("grpcurl"), "grpcurl"), "-plaintext", "-d"]
    command += [
        '{"user_id": "ann", "input": "Hi"}',
        api.address,
        "memory_steward.v1.Router/Assemble",
    ]
    reply = json.loads(await asyncio.to_thread(subprocess.check_output, command))
    assert reply["envelope"]["current_objective"]["instruction"] == "Hi"


async def test_a_backup_of_a_running_server_restores_whole_and_overwrites_nothing(tmp_path, clock):
    data, backup, copy = (tmp_path / name for name in ("data", "back up?", "copy"))
    async with serving(data, clock) as api:
        before = await furnish(api)
        assert (await cli("backup", backup, "--data-dir", data)).returncode == 0
        assert "exists" in (await cli("backup", backup, "--data-dir", data)).stderr
    assert "not empty" in (await cli("restore", backup, "--data-dir", data)).stderr
    assert "no data folder" in (await cli("restore", tmp_path, "--data-dir", copy)).stderr
    assert (await cli("restore", backup, "--data-dir", copy)).returncode == 0
    async with serving(copy, clock) as api:
        assert (await ask(api)).envelope_json == before.envelope_json
    assert len(texts(before)) > 1


async def test_a_changed_encoder_is_refused_until_reindex(tmp_path, clock):
    async with serving(tmp_path / "data", clock) as api:
        before = await furnish(api)

    # The same weights with a note appended: another file, and so another encoder to us.
    (model := tmp_path / "model" / "onnx").mkdir(parents=True)
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copyfile(model_file("Xenova/all-MiniLM-L6-v2", name), model.parent / name)
    with (model / "model_quantized.onnx").open("ab") as weights:
        weights.write(b"\x32\x04copy")
    encoder = {"model": str(model.parent)}
    with pytest.raises(EncoderMismatch, match="reindex"):
        async with serving(tmp_path / "data", encoder=encoder):
            pass

    (config := tmp_path / "settings.yaml").write_text(json.dumps({"encoder": encoder}))
    flags = ("--config", config, "--data-dir", tmp_path / "data")
    assert "FAILED  records" in (await cli("doctor", *flags)).stdout
    assert (await cli("reindex", *flags)).returncode == 0
    async with serving(tmp_path / "data", clock, encoder=encoder) as api:
        assert (await ask(api)).envelope_json == before.envelope_json


async def test_doctor_passes_a_sound_set_up_and_names_each_fault(api, tmp_path):
    assert (await cli("doctor", "--data-dir", tmp_path / "data")).returncode == 0

    (broken := tmp_path / "broken").mkdir()
    (broken / "records.sqlite").write_text("not a database" * 100)
    llm = {"base_url": f"http://{api.address}/v1", "model": "none"}
    settings = {"policy_file": str(broken / "none.yaml"), "steward": {"llm": llm}}
    (config := tmp_path / "settings.yaml").write_text(json.dumps(settings))
    done = await cli("doctor", "--data-dir", broken, "--config", config)
    assert done.stderr == "error: These checks failed: policy, records, LLM.\n"


async def test_once_fetched_the_model_needs_no_network(tmp_path):
    assert (await cli("fetch-model")).returncode == 0
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    assert (await cli("doctor", "--data-dir", tmp_path, env=offline)).returncode == 0
    unfetched = await cli("serve", "--data-dir", tmp_path, env=offline | {"HF_HOME": str(tmp_path)})
    assert "fetch-model" in unfetched.stderr


@pytest.mark.parametrize(
    ("content", "saying"),
    [
        ("listen: nowhere", "listen: must be HOST:PORT"),
        ("routr: {}", "routr: no such field"),
        ("router: {branches: many}", "router.branches"),
        ("steward: {backend: llm}", "steward.llm.base_url"),
        ("- a list", "name: value"),
        ("a: [", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, content, saying):
    (file := tmp_path / "settings.yaml").write_text(content)
    with pytest.raises(InvalidFile, match=saying):
        load_settings(file)


def test_flags_beat_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    (file := tmp_path / "settings.yaml").write_text("listen: a:1\nrouter: {branches: 3}")
    monkeypatch.setenv("MEMORY_STEWARD_LISTEN", "b:2")
    monkeypatch.setenv("MEMORY_STEWARD_ROUTER__CONTEXT_TOKENS", "7")
    settings = load_settings(file)
    assert (settings.listen, settings.router.branches, settings.router.context_tokens) == (
        "b:2",
        3,
        7,
    )
    assert load_settings(file, listen="c:3").listen == "c:3"
    with pytest.raises(InvalidFile, match="HOST:PORT"):
        load_settings(file, listen="c")
