"""The local head: whether a statement is worth keeping, and as what."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from memory.encoding import Vector
from steward.admission.decisions import Kind, Reason
from steward.admission.wording import spelled_out, word_set
from steward.heads import Head

HEAD_NAME = "facts"
STANDING = "standing"
KEPT_LABELS = (*Kind, STANDING)
REJECTED_LABELS = (
    Reason.QUESTION,
    Reason.REQUEST,
    Reason.FILLER,
    Reason.TRANSIENT,
    Reason.EMOTION,
    Reason.HYPOTHETICAL,
    Reason.JOKE,
    Reason.QUOTED,
    Reason.RULE_CHANGE,
    Reason.SECRET,
    Reason.NOT_A_FACT,
)
KEEP_ABOVE = 0.5

_GRAMMAR = word_set(
    """i we you he she it they me us my our your his her their the a an this that these those is am
    are was were be been have has had do does did will would can could should must may might not no
    never always only to of in on at for with by from as about if and but or so there here just now
    all every , : 's"""
)
# The embedding tells the topic. These tell how long a statement holds, and whose it is.
_CUES = {
    name: re.compile(rf"\b(?:{pattern})\b")
    for name, pattern in {
        "own": "i|we|my|our|me|us",
        "passing": r"today|tonight|tomorrow|right now|at the moment|atm|for now|again|later|earlier"
        r"|this (?:morning|afternoon|evening|week|weekend)|last night|yesterday|(?:hour"
        r"|minute)s? ago"
        r"|in (?:an hour|a bit|\w+ min\w*)|all day|yet|temporarily|about to",
        "habit": r"every|always|never|usually|mostly|each|daily|weekly|monthly|nightly"
        r"|quarterly|per"
        r"|\w+days|weekends|years|since \d{4}|a (?:day|week|month|year)|anymore|no longer"
        r"|these days",
        "doubt": r"might|(?<!\d )(?<!in )(?<!of )may(?! \d)|maybe"
        r"|perhaps|could|probably|possibly|if|thinking|considering"
        r"|wish|hope"
        r"|guess|wonder\w*|someday|whether|leaning|tempted|apparently|seems?|almost",
        "trouble": r"fail\w*|errors?|crash\w*|broken?|bug|stuck|down|slow|hang\w*|wrong|weird|keeps"
        r"|timing out|throw\w*|flaky|trying|tried|outage|not work\w*",
        "pointing": "this|that|these|those|it|here|above|below|following",
        "settled": r"decided|agreed|chose|chosen|picked|settled|opted|(?:going|went) with|adopted"
        r"|switched|migrated|standardi[sz]\w+",
        "bound": r"must|can not|not allowed|required?|requires|has to|have to|only|limit\w*|budget"
        r"|deadline|policy|forbid\w*|banned|cap|capped",
        "taste": r"prefer\w*|favou?rite|like|love|hate|enjoy|dislike|fan|rather",
        "feeling": r"feel\w*|so|such|really|tired|angry|sad|happy|annoy\w+|frustrat\w+|excited",
        "hearsay": r"says?|said|told|claims?|according|heard|wrote",
        "ours": r"prod|production|staging|team|company|office|repo|service|cluster|pipeline|backend"
        r"|frontend|standup|sprint|on-call|customers|clients",
        "equates": r"^(?:\S+ ){1,6}(?:is|are)",
        "number": r"\d\S*",
        "changed": r"now|moved|switched|changed|upgraded|renamed|replaced|new|instead",
        "answers": r"answers?|repl(?:y|ies)|responses?|respond|explanations?|you|your",
    }.items()
}


def statement_features(text: str) -> list[str]:
    words = [word.lower() for word in spelled_out(text)]
    shapes = ["^", *map(_shape, words), "$"]
    plain = " ".join(words)
    cues = [f"<{name}>" for name, pattern in _CUES.items() if pattern.search(plain)]
    return [
        *words,
        *map(" ".join, pairwise(["^", *words])),
        *map(" ".join, zip(shapes, shapes[1:], shapes[2:], strict=False)),
        *(" ".join(shapes[:length]) for length in (2, 4, 5)),
        *cues,
        *(f"{cue} {shapes[1]}" for cue in cues),
        *(f"{first} {second}" for first in cues for second in cues if first < second),
    ]


def _shape(word: str) -> str:
    if word in _GRAMMAR:
        return word
    if word[0].isdigit():
        return "0"
    return next((f"-{end}" for end in ("ing", "ed", "ly", "s") if word.endswith(end)), "-")


@dataclass(frozen=True, slots=True)
class Opinion:
    """`kind` and `standing` hold if the statement is kept, and `objection` if it is not."""

    worth_keeping: float
    kind: Kind
    standing: bool
    objection: Reason


class LocalModel:
    def __init__(self, head: Head) -> None:
        self._head = head
        self._kept = np.isin(head.labels, KEPT_LABELS)

    def opinion(self, text: str, vector: Vector) -> Opinion:
        shares = self._head.predict(vector, statement_features(text))
        best = self._head.labels[int(np.where(self._kept, shares, -1).argmax())]
        return Opinion(
            float(shares[self._kept].sum()),
            Kind.PREFERENCE if best == STANDING else Kind(best),
            best == STANDING,
            Reason(self._head.labels[int(np.where(self._kept, -1, shares).argmax())]),
        )
