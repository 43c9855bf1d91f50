import codecs
import json
from zlib import crc32

import numpy as np
import pytest

from memory.errors import EncoderMismatch, InputTooLarge, InvalidFile
from steward.classification.training import TurnExample
from steward.heads import MAX_EXAMPLES_BYTES, load_head, models_folder, read_examples, train_head
from steward.training import open_local_model, train_heads
from tests.support.servers import cli, serving
from tests.support.steward import classify

JARGON = [f"blue sky the {topic}" for topic in ("importer", "billing page", "cache", "login flow")]
LINE = b'{"text": "hi", "mode": "casual", "intent": "chat"}'


class OtherEncoder:
    """A real, if poor, encoder: counts of hashed words."""

    identity = "hashed-words"
    dimensions = 8

    def encode(self, text, window=0):
        buckets = [0, *(crc32(word.encode()) % 8 for word in text.split())]
        counts = np.bincount(buckets, minlength=8).astype(np.float32)
        return counts / np.linalg.norm(counts)


def own_turns(folder):
    lines = (json.dumps({"text": t, "mode": "Brainstorming", "intent": "task"}) for t in JARGON)
    (path := folder / "ours.jsonl").write_text("\n".join(lines))
    return path


async def test_a_teams_own_examples_change_the_verdict(tmp_path):
    data, turn = tmp_path / "data", "blue sky the export job"
    async with serving(data) as api:
        assert (await classify(api, turn))[0] != "brainstorming"
    done = await cli("train", "--data-dir", data, "--turns", own_turns(tmp_path))
    assert "4 of them yours" in done.stdout, done.stderr
    async with serving(data) as api:
        assert (await classify(api, turn))[0] == "brainstorming"


def test_another_encoder_is_trained_for_at_first_start_with_the_kept_examples(tmp_path, encoder):
    models_folder(tmp_path).mkdir()
    own_turns(tmp_path).rename(models_folder(tmp_path) / "turns.jsonl")
    open_local_model(OtherEncoder(), tmp_path)
    for name in ("mode", "intent", "facts"):
        assert load_head(name, tmp_path, OtherEncoder()).encoder == "hashed-words"
    assert "4 of them yours" in train_heads(OtherEncoder(), tmp_path)[-1]
    with pytest.raises(EncoderMismatch, match="memory-steward train"):
        open_local_model(encoder, tmp_path)


def test_a_bad_line_is_named_and_no_head_is_replaced(tmp_path, encoder):
    (path := tmp_path / "ours.jsonl").write_bytes(LINE + b"\n\n" + LINE.replace(b"casual", b"fun"))
    with pytest.raises(InvalidFile, match=r"ours\.jsonl, line 3: mode"):
        train_heads(encoder, tmp_path, [path])
    assert not models_folder(tmp_path).exists()


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + LINE,
        LINE + b"\r\n\r\n",
        b" \n" + LINE,
        LINE.replace(b"casual", b"Casual "),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, content):
    (path := tmp_path / "ours.jsonl").write_bytes(content)
    assert read_examples([path], TurnExample) == [TurnExample.model_validate_json(LINE)]


def test_an_empty_file_does_not_wipe_the_kept_examples(tmp_path, encoder):
    (path := tmp_path / "ours.jsonl").touch()
    with pytest.raises(InvalidFile, match="no examples"):
        train_heads(encoder, tmp_path, [path])


def test_a_file_over_the_limit_is_refused(tmp_path):
    (path := tmp_path / "ours.jsonl").write_bytes(bytes(MAX_EXAMPLES_BYTES + 1))
    with pytest.raises(InputTooLarge):
        read_examples([path], TurnExample)


def test_a_damaged_head_names_the_way_out(tmp_path, encoder):
    models_folder(tmp_path).mkdir()
    (models_folder(tmp_path) / "mode.npz").write_bytes(b"PK\3\4 cut short")
    with pytest.raises(InvalidFile, match="memory-steward train"):
        open_local_model(encoder, tmp_path)


def test_confidence_falls_to_the_share_of_labels_that_can_be_learnt(tmp_path):
    encoder = OtherEncoder()
    words = ["red", "green"] * 200
    # One label in five is the other word's.
    labels = [words[n + 1] if n % 10 < 2 else word for n, word in enumerate(words)]
    vectors = [encoder.encode(word) for word in words]
    train_head(encoder, vectors, [[word] for word in words], labels).head.save(
        models_folder(tmp_path), "colour"
    )
    head = load_head("colour", tmp_path, encoder)
    shares = dict(zip(head.labels, head.predict(vectors[0], ["red"]), strict=True))
    assert shares["red"] == pytest.approx(0.8, abs=0.03)
