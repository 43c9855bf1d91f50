import pytest

from memory.errors import InvalidFile
from memory.policy import Policies
from memory.verdict import Intent, Mode
from memory_steward.v1.verdict_pb2 import MODE_CASUAL, MODE_ENGINEERING
from tests.support.assembly import assemble, texts
from tests.support.servers import eventually, serving

POLICY = """\
language: Norwegian
rules: [Be kind.]
mode_rules:
  Engineering: [Name the trade-offs.]
  casual: [Never sent.]
ontology:
  definitions: {SLO: 99.90}
gates:
  engineering: {max_facts: 0}
tenants:
  acme:
    rules: [Acme only.]
    gates:
      casual: {past_turns: [Recall, chat]}
"""


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "policy.yaml").write_text(POLICY)
    return file


async def rules(api, mode=MODE_ENGINEERING):
    reply = await assemble(api, "Hello", mode_override=mode)
    return list(reply.envelope.policy_layer.non_negotiable_rules)


async def test_global_rules_come_first_and_casual_gets_no_mode_rules(tmp_path, file):
    async with serving(tmp_path / "data", policy_file=file) as api:
        assert await rules(api) == ["Be kind.", "Name the trade-offs."]
        assert await rules(api, MODE_CASUAL) == ["Be kind."]
        assert (await assemble(api, "Hi")).envelope.system_ontology.definitions["SLO"] == "99.90"


async def test_the_gate_table_is_the_files(tmp_path, file):
    async with serving(tmp_path / "data", policy_file=file) as api:
        await api.Steward.Admit(user_id="ann", input="I live in Oslo.")
        assert texts(await assemble(api, "Where do I live?", mode_override=MODE_CASUAL))
        assert not texts(await assemble(api, "Where do I live?", mode_override=MODE_ENGINEERING))


def test_a_tenant_changes_only_what_it_names(file):
    acme, other = (Policies(file).of(tenant).rules for tenant in ("acme", "other"))
    assert (acme.rules, acme.language, other.rules) == (("Acme only.",), "Norwegian", ("Be kind.",))
    assert acme.gates[Mode.CASUAL].past_turns == (Intent.RECALL, Intent.CHAT)
    assert (acme.gates[Mode.CASUAL].max_facts, acme.gates[Mode.ENGINEERING].max_facts) == (3, 0)
    assert other.gates[Mode.CASUAL].past_turns == (Intent.RECALL,)


@pytest.mark.parametrize("bad", ["rules: [unclosed", "", "rulez: [x]"])
async def test_an_edit_is_taken_up_and_a_bad_one_keeps_the_old_policy(tmp_path, file, caplog, bad):
    async def complained():
        return "previous policy stays" in caplog.text

    async def reloaded():
        return await rules(api) == ["Be brief."]

    async with serving(tmp_path / "data", policy_file=file) as api:
        file.write_text(bad)
        await eventually(complained)
        assert await rules(api) == ["Be kind.", "Name the trade-offs."]
        file.write_text("rules: [Be brief.]")
        await eventually(reloaded)


@pytest.mark.parametrize(
    ("content", "saying"),
    [
        ("rulez: []", "rulez: no such field"),
        ("mode_rules: {serious: []}", "mode_rules.serious"),
        ("gates: {casual: {max_facts: -1}}", "gates.casual.max_facts"),
        ("rules:\n  - Note: be kind", "rules.entry 1"),
        ("style: a\nstyle: b", "given twice"),
    ],
)
def test_a_bad_policy_names_its_field(file, content, saying):
    file.write_text(content)
    with pytest.raises(InvalidFile, match=saying):
        Policies(file)
