"""The parts of a sentence that state something, apart from those that ask."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from steward.admission.decisions import Reason
from steward.admission.sentences import without_quotations

MAX_CLAUSES = 4

_AUXILIARY = (
    r"(?:do|does|did|is|are|was|were|can|could|should|would|will|shall|has|have|am|may)(?:n'?t)?"
)
_WH = r"(?:what|how|why|where|when|which|who)"
_COMMANDS = (
    "write|give|show|tell|explain|help|suggest|recommend|list|create|make|generate|draft|fix|find"
    "|add|convert|translate|summari[sz]e|compare|describe|implement|refactor|rewrite|calculate"
    "|check|debug|brainstorm|walk|teach|remind|provide|outline|come up|put together|look|define"
)
# These are nouns too ("design reviews are on Mondays"), so they need an object after them.
_NOUN_COMMANDS = (
    "plan|design|review|build|update|change|set|run|test|name|book|pick|turn|remove|delete|send"
    "|sketch|port|draw|get|take|prove|rank|estimate|migrate|upgrade|adjust|tailor|optimi[sz]e|scale"
)
_PLAIN_QUESTION = (
    rf"{_WH}(?:'?s| {_AUXILIARY}) (?:i|we|you|the|a|an|my|our|it|this|that|some|good|best)"
    r"|(?:can|could|would|will|do) (?:you|u)|(?:should|can|could|do) (?:i|we)|is (?:there|it)"
    r"|any (?:\w+ )?(?:ideas?|tips|advice|suggestions?|thoughts|recommendations?|recs)"
)
_QUESTION = re.compile(
    rf"(?:{_PLAIN_QUESTION}|(?:what|how|why)(?:'?s)?(?! (?:i|we) )|{_WH}(?:'?s| {_AUXILIARY})"
    rf"|{_AUXILIARY} (?:i|we|you|u|he|she|they|it|there|this|that|my|our|any\w*)"
    r"|(?:is|are|does|did|should|can) (?:the|an?)|any (?:chance|way|good)|anyone|thoughts"
    r"|(?:i'?m |i was |just )?(?:wonder(?:ing)?|curious|not sure))\b"
)
_OPEN_QUESTION = re.compile(rf"(?:{_WH}|{_AUXILIARY}|any\w*|got any|right|correct|ideas)\b")
_REQUEST = re.compile(
    rf"(?:(?:please|pls|plz|just|now|then) )?(?:(?:{_COMMANDS})(?![\w-]| (?:is|are|of)\b)"
    rf"|(?:{_NOUN_COMMANDS}) (?:me|us|a|an|the|this|that|it|my|our|some|up|out|them)\b"
    r"|(?:i )?need (?:help|you|some|ideas|advice|an? (?:\w+ )?(?:script|query|recipe|function))\b"
    r"|i(?:'d| would)? (?:want|like) to know\b|(?:i'?m )?looking for\b)"
)
LASTING = re.compile(
    r"\b(?:always|never|from (?:now|here) on|going forward|in (?:the )?future|by default|whenever"
    r"|every time|any ?time|when(?: you| i ask| giving| writing| explaining)|as a rule|in general"
    r"|(?:answers|replies|responses|explanations|examples|snippets)(?! (?:to|of|for) (?!me))"
    r"|(?:call|address|refer to) me)\b"
)
_ANSWERS = r"(?:answers|replies|responses|explanations|examples|bullet points|emojis?|jargon)\b"
_WANTS = r"(?:(?:really|much|also|generally|usually) )?(?:prefer|like|want|need|hate|don'?t \w+)"
_WANTS_OF_ANSWERS = rf"{_WANTS} (?:[\w,-]+ ){{0,4}}(?:{_ANSWERS}|(?:when|if) you\b|you to\b)"
# A wish about answers reaches every prompt, so it must not take a fact along.
_WISH = re.compile(
    rf"(?:i(?:'d| would)? )?{_WANTS_OF_ANSWERS}|(?:you can |just )?(?:call|address) me\b"
    r"|(?:please |pls |from now on,? )?(?:(?:always|never) (?:\w+ me|answer|reply|respond|use|give"
    r"|show|write|explain|suggest|include)|answer|reply|respond|be (?:brief|concise)"
    r"|keep (?:it|things) (?:short|brief|simple)"
    rf"|(?:keep|make|give|use|skip|avoid|no|don'?t) (?:[\w-]+ ){{0,4}}{_ANSWERS})\b"
)
_SUBJECT = r"(?:i|i'?m|i'?ve|we|we'?re|we'?ve|my|our)\b"
_STARTS_A_STATEMENT = re.compile(
    rf"(?:(?:normally|usually|generally) )?{_SUBJECT}|it(?:'s)? |s?he(?:'s)? "
    r"|(?:the|all|everything|everyone|prod\w*|staging) (?:[\w.-]+ ){0,3}"
    r"(?:is|are|has|have|runs?|uses?|must|can'?t|only|lives?)\b"
)
_ABOUT_ONESELF = re.compile(rf"{_SUBJECT}|(?:as|being) ")
_PAUSE = (
    r"btw|by the way|fyi|fwiw|anyways?|for (?:context|the record|(?:future )?reference|background)"
    r"|(?:just )?so (?:that )?you know|(?:please )?(?:keep|bear|keeping|bearing) in mind(?: that)?"
    r"|if (?:that|it) (?:matters|helps|makes a difference)"
    r"|in case (?:that|it) (?:matters|helps)(?: later)?"
)
_BOUNDARY = re.compile(
    rf"(?:[,;:] | [-–]+ | ?— ?| \(|\)(?:[,;:]? |(?=[.?!]*$))|\.\.\. ?)"
    rf"(?:(?:and|but|so|because|since|as(?= {_SUBJECT})|given(?: that)?|though) )?"
    rf"| (?:but|so|because|cause|cuz|bc|since|given(?: that)?|considering(?: that)?|now that"
    rf"|seeing as|and|as) (?={_SUBJECT})"
    rf"| (?:so|and|but) (?=(?:{_WH}|{_COMMANDS}|please|(?:is|can|could) (?:it|you|i|we)|any"
    rf"|{_PAUSE})\b)"
    r"| but (?=(?:normally|usually|generally) )| and (?=it(?:'s)? )| (?=(?:my|our) \w+ who\b)"
    rf"| (?:and|but|so) (?={_WISH.pattern})"
    rf"|(?<!\bthat)(?<!\bif)(?<!\bwhen)(?<!\bwhy)"
    rf" (?=i {_WANTS} (?:\w+ ){{0,2}}(?:answers|replies)\b)"
    r"| so (?=(?:don't|keep|skip|use|no|avoid)\b)"
    r"|(?<!\bif)(?<!\bwhen)(?<!\bthat)(?<!\bwhether)(?<!\bwhile) (?=i'?m (?:on|using|running) )"
    rf"|(?<!\bto)(?<!\byou)(?<!\bhow)(?<!\bwhy)(?<!\bwhat)(?<!\bwhen)(?<!\bwhere)(?<!\balways)"
    rf" (?=(?:{_PLAIN_QUESTION}|{_PAUSE}|(?:give|show|tell|help) me (?:a|an|some|the|how))\b)"
)
_LEAD_IN = re.compile(
    rf"\(?(?:(?:{_PAUSE}|oh|ok|okay|so|well|also|and|but|hey|hi|hello|yeah|yes|yep|um+|ugh|lol|haha"
    r"|thanks|thank you|sorry|actually|honestly|heads[ -]up|ps|p\.s\.|since|because|plus"
    rf"|given(?: that)?|considering(?: that)?|now that|seeing as|as(?= {_SUBJECT})"
    r"|(?:quick |side |one more |small )?(?:note|question|thing|update|context|background|reminder"
    r"|note for later|correction|important|fun fact)(?=[:,]| [-–—])"
    r"|(?:no|nope|right|great|cool|wait)(?=,)"
    r"|(?:(?:can|could) you |i want you to )?(?:please |pls )?(?:remember|(?:make a )?note"
    r"|don'?t forget)"
    r"(?: that| this(?=:)|(?=[:,]| (?:i|we|my|our|the)\b))"
    r"|(?:the thing|what)(?: [a-z' ]{0,30} (?:know|mention|remember))? is(?: that)?"
    r"(?=,| (?:i|we|my|our)\b)"
    r"|(?:the|one) (?:reason (?:i ask|i'?m asking)|catch|trouble|context) is(?: that)?"
    r"|(?:just )?(?:so we'?re|to be) clear|long story short|on the (?:bright|plus) side|in short"
    r"|i should (?:mention|say|add)(?: that)?|turns out(?: that)?"
    r"|you should know(?: that)?)(?![\w'-])[\s,:;!.–—-]*)*"
)
_LEAD_OUT = re.compile(rf"[ ,(]+(?:{_PAUSE}|thanks|thx|though|tho|nice to meet you)[.!)]*$")
_CONDITION = re.compile(r"\b(?:if|unless|assuming|suppose|supposing|imagine|in case)\b")
_ASKS_TO_KEEP = re.compile(
    r"(?:can|could|would) you (?:please )?(?:always|never|keep|remember that|note that|call me)\b"
)
# What a question takes for granted: "a queue for our app, which is written in Elixir".
_GRANTED = re.compile(
    r"\b(?:my|our) (?:[\w-]+ ){0,2}[\w-]+,? (?:which|who)(?:'s| are| \w+s)\b(?:[^,;?]|,\d)+"
    r"|(?:\b(?!for |to |in |on |with )[\w.+#-]+ )?[\w.+#-]+,"
    r" which (?:is what )?(?:we|i) [^,;?]+"
    r"|\b(?:someone|people|a \w+) like (?:me|us|ours),? (?:who|with|that) [^,;?]+"
    r"|(?<=\bwhen )(?<!happens when )(?:our (?:[\w-]+ ){1,2}(?:uses?|runs? on|ha(?:s|ve)(?= \d))"
    r"|(?:we|i) only have) [^,;?]+"
)
_INTRODUCED = re.compile(
    r"\b(?:[Mm]y|[Oo]ur) (?:[a-z]+ )?[a-z]+, [A-Z][a-z]+(?: [A-Z][a-z]+)?(?=,)"
)
_WORD = re.compile(r"\w")


@dataclass(frozen=True, slots=True)
class Statement:
    """A stretch of a sentence that asks nothing. `clauses` are spans that could stand alone."""

    sentence: str
    clauses: tuple[tuple[int, int], ...]

    @property
    def text(self) -> str:
        return self.between(0, len(self.clauses) - 1)

    def between(self, first: int, last: int) -> str:
        text = self.sentence[self.clauses[first][0] : self.clauses[last][1]].rstrip(" ,;:?")
        return f"{text})" if text.count("(") > text.count(")") else text


def folded(text: str) -> str:
    """Lower case, plain apostrophes and blank quotations, at the same offsets."""
    plain = without_quotations(text).replace("’", "'")
    return plain.replace("İ", "I").lower()


def statements(sentence: str) -> tuple[list[Statement], Reason]:
    """What the sentence states, and what to call it if that is nothing."""
    plain = folded(sentence)
    questioning = "?" in plain[-3:] or plain.endswith("？")
    runs: list[list[tuple[int, int]]] = [[]]
    asked: Reason | None = None
    asking = False
    after_a_wish = False
    granted = _taken_for_granted(sentence, plain)
    lasting = bool(LASTING.search(plain))
    for joint, start, end in _pieces(plain):
        piece = plain[start:end]
        ask = _ask(piece, questioning, bool(runs[-1]) and lasting)
        if ask and re.fullmatch(r"(?:right|correct|\w+n'?t (?:it|we|i|they))\W*", piece):
            return [], Reason.QUESTION
        alone = bool(_STARTS_A_STATEMENT.match(piece))
        wish = bool(_WISH.match(piece))
        after_a_fact = runs[-1] and _ABOUT_ONESELF.match(plain, runs[-1][0][0])
        if ask or (asking and (not alone or joint == "and")):
            asked, asking = asked or ask, True
            if granted and granted.start() < end:
                # It may have opened the sentence, and must not be stated twice.
                runs = [run for run in runs if not run or run[-1][1] <= granted.start()]
                runs.append([granted.span()])
                granted = None
            runs.append([])
        elif (wish and after_a_fact and not after_a_wish) or (after_a_wish and alone and not wish):
            runs.append([(start, end)])
        elif runs[-1] and (not alone or _CONDITION.match(plain, runs[-1][-1][0])):
            runs[-1][-1] = (runs[-1][-1][0], end)
        else:
            asking = False
            runs[-1].append((start, end))
        after_a_wish = bool(runs[-1]) and (wish or (after_a_wish and not alone))
    if questioning and not asked and not _ASKS_TO_KEEP.match(plain):
        # Only the mark asks, so it may cast doubt on the last clause: "we use Postgres?"
        asked, runs = Reason.QUESTION, [runs[-1][:-1]]
    return [_statement(sentence, run) for run in runs if run], asked or Reason.FILLER


def _taken_for_granted(sentence: str, plain: str) -> re.Match[str] | None:
    if _CONDITION.search(plain):
        return None
    return _GRANTED.search(plain) or _INTRODUCED.search(sentence)


def _statement(sentence: str, spans: list[tuple[int, int]]) -> Statement:
    kept, rest = spans[: MAX_CLAUSES - 1], spans[MAX_CLAUSES - 1 :]
    return Statement(sentence, (*kept, (rest[0][0], rest[-1][1])) if rest else tuple(kept))


def _ask(piece: str, questioning: bool, goes_on_a_rule: bool) -> Reason | None:
    lasting = LASTING.search(piece)
    if lasting and _ASKS_TO_KEEP.match(piece):
        return None
    if _QUESTION.match(piece) or (questioning and _OPEN_QUESTION.match(piece)):
        return Reason.QUESTION
    return Reason.REQUEST if _REQUEST.match(piece) and not (lasting or goes_on_a_rule) else None


def _pieces(plain: str) -> Iterator[tuple[str, int, int]]:
    """The word that joins each piece to the one before, and its span without "by the way"."""
    lead_out = _LEAD_OUT.search(plain)
    length = lead_out.start() if lead_out else len(plain)
    lead_in = _LEAD_IN.match(plain)
    joint, start = "", lead_in.end() if lead_in else 0
    while start < length:
        boundary = _BOUNDARY.search(plain, start, length)
        end, following = boundary.span() if boundary else (length, length)
        if _WORD.search(plain, start, end):
            yield joint, start, end
        joint = boundary[0].strip(" ,") if boundary else ""
        lead_in = _LEAD_IN.match(plain, following)
        start = lead_in.end() if lead_in else following
        # "…and keep in mind that" leaves the request, where a bare "and" goes on with it.
        joint = joint if start == following else ""
