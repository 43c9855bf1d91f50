"""A well-formed request for every RPC, for tests that walk them all."""

from google.protobuf import descriptor_pb2
from google.protobuf.message_factory import GetMessageClass

from server.rpc import services


def schema(field):
    file = descriptor_pb2.FileDescriptorProto(name="trip.proto", syntax="proto3")
    file.message_type.add(name="Trip").field.add(name=field, number=1, type="TYPE_STRING", label=1)
    return descriptor_pb2.FileDescriptorSet(file=[file]).SerializeToString()


def requests(manifest, fact_id="0" * 20, request_id="0" * 24):
    """(service, method, request), with the calls that erase at the end."""
    user, turn = {"user_id": "ann"}, {"session_id": "s1", "turn_id": "t1"}
    session, question = user | {"session_id": "s1"}, "Where do I live, and how does Ferry retry?"
    spaces, node = {"spaces": ["team"]}, {"name": "Dana", "description": "A colleague."}
    workflow = {"name": "close", "kind": "TRIGGER_KIND_WORKFLOW", "schedule": "0 9 * * 1"}
    event = {"kind": "TRIGGER_KIND_CHAT", "event_id": "e1", "title": "Hi", "text": "Dana wrote"}
    table = [
        ("Router.Assemble", user | turn | spaces | {"input": question, "model": "m"}),
        ("Router.Prefetch", session | {"input": question}),
        ("Router.Activate", user | event | {"people": ["Dana"], "wait": True}),
        ("Steward.Classify", session | {"input": question}),
        ("Memory.Search", session | spaces | {"query": question}),
        ("Memory.ListFacts", user | {"include_history": True}),
        ("Memory.ListFacts", user | {"space": "team"}),
        ("Memory.Export", user),
        ("Sessions.GetSession", session),
        ("Sessions.ListSchemas", {}),
        ("ContextGraph.ListNodes", user),
        ("Triggers.GetActivation", user),
        ("Knowledge.GetStatus", {}),
        ("Knowledge.ListDeployments", {"product": "ferry"}),
        ("Diagnostics.Explain", {"request_id": request_id}),
        ("Diagnostics.GetStats", {}),
        ("Memory.CorrectFact", user | {"fact_id": fact_id, "text": "I live in Rome."}),
        ("Knowledge.Rollback", {"product": "ferry", "version": "1.0"}),
        ("Steward.Admit", user | {"input": "I live in Paris.", "space": "team"}),
        ("Sessions.RecordTurn", user | turn | {"input": "I live in Paris.", "output": "Noted."}),
        ("Sessions.UpdateSession", session | {"slots": {"city": "Paris"}, "summary": "A move."}),
        ("Sessions.RegisterSchema", {"domain": "trip", "descriptor_set": schema("city")}),
        ("Memory.Import", user | {"records": [{"fact": {"text": "I own a boat."}}]}),
        ("ContextGraph.PutNodes", user | {"nodes": [node]}),
        ("ContextGraph.AnnotateNode", user | {"name": "Dana", "beliefs": ["She is busy."]}),
        (
            "ContextGraph.ImportGraph",
            user | {"content": b"people: [{name: Eli}]", "file_name": "graph.yaml"},
        ),
        ("Triggers.PutTrigger", user | {"trigger": workflow | {"entities": ["Dana"]}}),
        ("Knowledge.Sync", {"manifest": str(manifest), "dry_run": True}),
        ("Knowledge.Prune", {"product": "ferry", "remove_product": True}),
        ("Triggers.DeleteTrigger", user | {"name": "close"}),
        ("ContextGraph.DeleteNodes", user | {"names": ["Dana"]}),
        ("Memory.Forget", user | {"fact_id": fact_id}),
        ("Memory.Forget", session),
        ("Memory.Forget", user | {"everything": True}),
    ]
    described, made = services(), []
    for name, fields in table:
        service, method = name.split(".")
        request_type = GetMessageClass(described[service].methods_by_name[method].input_type)
        made.append((service, method, request_type(**fields)))
    return made


async def replies(api, service, method, request):
    call = getattr(getattr(api, service), method)(request)
    return [reply async for reply in call] if hasattr(call, "__aiter__") else [await call]
