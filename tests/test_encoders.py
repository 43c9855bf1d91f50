from importlib.util import find_spec

from memory.backends.encoder import load_encoder
from memory.encoding import EncoderSettings
from tests.support.needs import needed

TEXTS = ("Hi", "How do I set a timeout in httpx?", "We moved billing to PostgreSQL last May.")


def test_the_two_encoders_agree(encoder):
    needed(find_spec("sentence_transformers"), "sentence-transformers (make extras)")
    other = load_encoder(EncoderSettings(backend="sentence-transformers"))
    assert other.identity == encoder.identity
    for text in TEXTS:
        assert encoder.encode(text) @ other.encode(text) > 0.97


def test_a_question_after_a_long_paste_still_counts(encoder):
    paste = "GET /health 200 3ms\n" * 5_000
    asked, other = (encoder.encode(paste + text) for text in TEXTS[1:])
    question = encoder.encode(TEXTS[1])
    assert asked @ question > other @ question


def test_a_spare_core_changes_no_bit_of_the_vector(encoder):
    for words in (1, 7, 40, 500):
        text = " ".join(f"worker {number}" for number in range(words))
        assert encoder.encode(text, spare_core=True).tobytes() == encoder.encode(text).tobytes()
