import pytest

from memory.errors import InvalidFile
from steward.admission.local import KEPT_LABELS, REJECTED_LABELS
from steward.admission.training import shipped_examples, train


def test_the_shipped_examples_are_distinct_and_cover_every_label():
    examples = shipped_examples()
    assert len({example.text for example in examples}) == len(examples) > 1_500
    assert {example.label for example in examples} == {*KEPT_LABELS, *REJECTED_LABELS}


def test_an_unknown_label_is_refused_with_its_line_before_anything_is_written(encoder, tmp_path):
    file = tmp_path / "facts.jsonl"
    file.write_text('{"text": "I ski", "label": " Fact"}\n\n{"text": "hi", "label": "yes"}\n')
    with pytest.raises(InvalidFile, match=r"line 3.*must be one of fact, preference"):
        train(encoder, [file], tmp_path / "models")
    assert not (tmp_path / "models").exists()
