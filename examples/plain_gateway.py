"""A whole gateway: `python examples/plain_gateway.py USER SESSION MODEL`, one turn a line."""

import json
import sys

from openai import OpenAI

from memory_steward.client import Client
from memory_steward.v1.router_pb2 import PROVIDER_OPENAI_CHAT, AssembleRequest
from memory_steward.v1.turns_pb2 import RecordTurnRequest

user, session, model = sys.argv[1:]
with Client() as memory, OpenAI() as llm:
    for text in filter(None, map(str.strip, sys.stdin)):
        turn = {"user_id": user, "session_id": session, "input": text}
        request = AssembleRequest(**turn, provider=PROVIDER_OPENAI_CHAT, model=model)
        body = json.loads(memory.router.Assemble(request).provider_request_json)
        answer = llm.chat.completions.create(**body).choices[0].message.content
        memory.sessions.RecordTurn(RecordTurnRequest(**turn, output=answer))
        print(answer, flush=True)
