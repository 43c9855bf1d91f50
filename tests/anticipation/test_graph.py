import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.graph.names import Names
from memory.graph.nodes import Node
from tests.support.anticipation import GRAPH, assemble, context
from tests.support.api import refused
from tests.support.memory import facts, files_with
from tests.support.servers import cli

DANA = "Dana Whitfield: Wants the numbers before the story."


@pytest.fixture
async def filled(api):
    await api.ContextGraph.ImportGraph(user_id="ann", content=GRAPH)
    return api


async def nodes(api, user_id="ann", **fields):
    return list((await api.ContextGraph.ListNodes(user_id=user_id, **fields)).nodes)


async def test_assemble_follows_the_graph_from_what_the_input_names(filled):
    found = context(await assemble(filled, "What's the status of the Cheyenne variance?"))
    assert found[0] == "Cheyenne variance: A gap of 47,000 dollars in third-quarter fees"
    assert {"Dana Whitfield sponsors Cheyenne variance", DANA} < set(found)
    assert not any("Okafor" in text for text in found)
    assert not context(await assemble(filled, "How does TCP slow start work?"))
    assert not context(await assemble(filled, "How is Cheyenne going?", user_id="bob"))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("what is DANA's view?", ["Dana Whitfield"]),
        ("mail dana@example.com and the cfo", ["Dana Whitfield"]),
        ("Dana Smith is somebody else", []),
        ("Will it rain? It will.", []),
        ("Ask Will about it", ["Will Okafor"]),
        ("port it to C#", ["C#"]),
        ("let's go home", []),
        ("rewrite it in Go", ["Go"]),
        ("田中さんに聞いて", ["田中"]),
        ("a sedan analysis", []),
    ],
)
def test_names_are_found_as_people_write_them(text, names):
    people = [
        Node("1", "Dana Whitfield", True, aliases=("the CFO",), addresses=("dana@example.com",)),
        Node("2", "Will Okafor", True),
    ]
    things = [Node(name, name) for name in ("C++", "C#", "Go", "田中")]
    assert [node.name for node in Names(people + things).within(text)] == names


@given(st.lists(st.text(min_size=1).filter(str.strip), max_size=5), st.text(), st.booleans())
def test_any_names_can_be_sought_in_any_text(names, text, person):
    known = [Node(str(number), name, person) for number, name in enumerate(names)]
    found = Names(known).within(f"{text} {' '.join(names)}")
    assert len(set(found)) == len(found)
    assert set(found) <= set(known)


async def test_a_change_shows_in_the_next_turn(filled):
    question = "What does Dana expect from the report?"
    assert DANA in context(await assemble(filled, question))
    note = {"user_id": "ann", "name": "dana  WHITFIELD", "beliefs": ["Reads only one page."]}
    assert (await filled.ContextGraph.AnnotateNode(**note)).changed
    assert not (await filled.ContextGraph.AnnotateNode(**note)).changed
    assert "Dana Whitfield: Reads only one page." in context(await assemble(filled, question))

    await filled.ContextGraph.DeleteNodes(user_id="ann", names=["Cheyenne variance"])
    assert "Cheyenne" not in (await assemble(filled, question)).envelope_json
    assert "Cheyenne" not in str(await nodes(filled))


async def test_a_fact_links_to_what_it_names_until_it_is_forgotten(filled):
    fact = "Our team agreed that Dana approves every refund."
    await filled.Steward.Admit(user_id="ann", input=fact)
    [stored] = await facts(filled)
    assert (await nodes(filled, name="the CFO"))[0].linked_facts == [stored.text]
    assert context(await assemble(filled, "Explain what the CFO expects.")).count(stored.text) == 1

    await filled.Memory.Forget(user_id="ann", fact_id=stored.id)
    assert not (await nodes(filled, name="the CFO"))[0].linked_facts
    assert stored.text not in context(await assemble(filled, "Explain what the CFO expects."))


async def test_an_import_is_repeatable_and_prunes_only_when_asked(filled):
    assert (await filled.ContextGraph.ImportGraph(user_id="ann", content=GRAPH)).changed == 0
    typed = "\ufeffEntities:\r\n\r\n  - Name: 2027\r\n    Beliefs: no\r\n    aliases:\r\n".encode()
    await filled.ContextGraph.ImportGraph(user_id="ann", content=typed)
    assert len(await nodes(filled)) == 5
    await filled.ContextGraph.ImportGraph(user_id="ann", content=typed, prune=True)
    assert [(node.name, node.beliefs) for node in await nodes(filled)] == [("2027", ["no"])]


async def test_a_name_is_one_node_however_its_accents_are_encoded(api):
    for name in ("Zo\u00eb", "zoe\u0308"):
        await api.ContextGraph.PutNodes(user_id="ann", nodes=[{"name": name}])
    assert [node.name for node in await nodes(api)] == ["zo\u00eb"]


async def test_a_bad_file_names_its_fault_and_changes_nothing(filled):
    before = await nodes(filled)
    for content, reason, saying in [
        (b"", "INVALID_FILE", "must list"),
        (b"people: [{name: A, belief: x}]", "INVALID_FILE", "entry 1.belief: no such field"),
        (b"people: [{name: A, authority: 7}]", "INVALID_FILE", "authority"),
        (
            b"people: [{name: A, activity: {at: 1/2/27, text: x}}]",
            "INVALID_FILE",
            "more than one day",
        ),
        (b"people: [{name: A}]\nentities: [{name: a}]", "INVALID_INPUT", "twice"),
        (b"people: [{name: A, relations: {relation: r, target: B}}]", "INVALID_INPUT", "'B'"),
        (b"#" * 1_000_001, "INPUT_TOO_LARGE", "larger"),
    ]:
        with refused(reason, saying):
            await filled.ContextGraph.ImportGraph(user_id="ann", content=content, prune=True)
    assert await nodes(filled) == before


async def test_bad_calls_are_refused_by_name(filled):
    graph = filled.ContextGraph
    with refused("INVALID_INPUT", "set `person`"):
        await graph.PutNodes(user_id="ann", nodes=[{"name": "A", "authority": 0}])
    with refused("INVALID_INPUT", "name"):
        await graph.PutNodes(user_id="ann", nodes=[{"description": "nameless"}])
    with refused("INVALID_INPUT", "years"):
        far = {"at": {"seconds": 10**13}, "text": "x"}
        await graph.AnnotateNode(user_id="ann", name="Dana Whitfield", activity=[far])
    with refused("NOT_FOUND", "Nobody"):
        await graph.DeleteNodes(user_id="ann", names=["Dana Whitfield", "Nobody"])
    with refused("INPUT_TOO_LARGE", "5,000"):
        await graph.PutNodes(user_id="ann", nodes=[{"name": f"n{n}"} for n in range(4_999)])
    assert len(await nodes(filled)) == 4


async def test_nodes_come_back_as_they_were_put_page_by_page(api):
    put = [{"name": f"Node {number}\0", "beliefs": ['"}]} <|endoftext|>']} for number in range(5)]
    await api.ContextGraph.PutNodes(user_id="ann", nodes=put)
    listed, token = [], ""
    for _ in range(3):
        page = await api.ContextGraph.ListNodes(user_id="ann", page_size=2, page_token=token)
        listed += [{"name": node.name, "beliefs": list(node.beliefs)} for node in page.nodes]
        token = page.next_page_token
    assert (listed, token) == (put, "")


async def test_credentials_never_reach_the_records(api, tmp_path):
    node = {"name": "Staging", "beliefs": ["The password is hunter2secret99"]}
    await api.ContextGraph.PutNodes(user_id="ann", nodes=[node])
    assert files_with(tmp_path, "Staging")
    assert not files_with(tmp_path, "hunter2secret99")


async def test_the_command_fills_and_shows_the_graph(api, tmp_path):
    (tmp_path / "graph.yaml").write_bytes(GRAPH)
    whose = ("--user", "ann", "--address", api.address)
    assert "changed: 4" in (await cli("graph", "import", tmp_path / "graph.yaml", *whose)).stdout
    await cli("graph", "note", "Will Okafor", "--activity", "Rang \x1b[2J twice", *whose)
    await cli("graph", "delete", "Dana Whitfield", *whose)
    shown = (await cli("graph", "show", *whose)).stdout
    assert "on 2027-03-10: Rang \\u001b[2J twice" in shown
    assert "Dana" not in shown
