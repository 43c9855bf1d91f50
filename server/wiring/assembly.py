"""The Steward and the Router, and the turn that joins them."""

from memory.backends.tokens import load_counter
from memory.dialogue.dialogues import Dialogues
from memory.policy import Policies
from memory.references.library import Library
from router.reads import Memories
from router.router import Router
from server.assemble import Assembler
from server.servicers.assembly import AssemblyServicer
from server.telemetry.recorder import Recorder
from server.wiring.core import Core
from steward.classification.classifier import Classifier
from steward.steward import Steward

_POLICY_SECONDS = 0.5


def open_steward(
    core: Core, classifier: Classifier, library: Library, dialogues: Dialogues
) -> Steward:
    policies = Policies(core.settings.policy_file)
    if core.settings.policy_file:
        core.background.every("following the policy file", _POLICY_SECONDS, policies.reload)
    return Steward(classifier, policies, library.products, dialogues, core.clock)


def serve_assembly(
    core: Core, steward: Steward, memories: Memories, dialogues: Dialogues, recorder: Recorder
) -> None:
    settings = core.settings.router
    assembler = Assembler(
        steward,
        Router(memories, load_counter(settings.tokenizer), settings),
        core.encoders,
        dialogues,
        core.revisions,
        core.clock,
        settings.store_deadline_seconds,
    )
    core.servicers.append(AssemblyServicer(assembler, recorder))
