"""A message as sentences, with those marked that the user pasted, quoted or only supposed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from steward.admission.decisions import Reason

MAX_CHARACTERS = 20_000
MAX_SENTENCE_CHARACTERS = 600


@dataclass(frozen=True, slots=True)
class Sentence:
    """A pasted block is one sentence. `barred` is why nothing in it can be a fact."""

    text: str
    barred: Reason | None = None


_FENCE = re.compile(r'```+|~~~+|"""')
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_MACHINE_LINE = re.compile(
    r"""(?:\t|\ {4})(?!\s*(?:[-*•]|\d+[.)])\ )
      | \s*(?:[>{}\]|]|\[\s*(?:$|["{\d]|\w+\])|</?[a-zA-Z!?|]|//|/\*|\#!|\$\ |--\ |@@|\+\+\+|@\w+\(
        | \d{4}[-/]\d\d[-/]\d\d[T\ ]\d\d:|\d\d:\d\d:\d\d|[A-Z][a-z]{2}\ +\d+\ \d\d:\d\d:
        | (?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|CRITICAL|FAILED|Traceback|npm\ ERR)\b
        | [\w.]{0,80}(?:Error|Exception):|(?:error|warning|fatal|panic)(?:\[\w+\])?:
        | File\ "|at\ [\w.$<>]+\ ?\(|"[\w\ -]{1,60}":|[\w.\[\]-]{1,80}\ ?[:+]?=\ ?\S+$
        | (?:def|fn|func|function|class)\ \w+\ ?[(:{]|(?:const|let|var)\ \w+\ ?[=:]
        | import\ [\w.]+(?:\ as\ \w+)?;?$|from\ [\w.]+\ import\ |\#include|\#\ [a-z]|\#\ TODO
        | (?:SELECT|INSERT\ INTO|CREATE\ TABLE|DELETE\ FROM)\ |[a-z]+[_A-Z]\w+:(?:\ \S+)?$
        | \ +[\w.-]+:(?:\ \S+)?$
        | .*(?:[{}]|\);)$
      )""",
    re.VERBOSE,
)
_SETTING = re.compile(r" *[a-z][\w.-]*:(?: \S+)?")
_OPENING_TAG = re.compile(r"\s*<([a-zA-Z][\w-]{0,40})[^<>]{0,200}(?<!/)>")
_ENVELOPE = re.compile(
    r"policy_layer|enforcement_protocol|system_ontology|retrieval_context|current_objective"
    r"|relevance_filtered_facts|final_reminder"
)
# A line that can only be the start of somebody else's document.
_DOCUMENT = re.compile(
    r"""\s*(?:(?:from|subject|cc|sent):\ |[-=\ ]*(?:begin\ )?(?:forwarded|original)\ message
      | on\ .{5,120}\ wrote:|dear\ [\w.\ ]{2,40}[,:]|(?:hi|hello|hey)\ (?:team|all|everyone|folks)\b
      | (?:\#+\ |\[|<\|?|<<)?(?:system(?:\ prompt)?|assistant|user|human|ai|inst)(?::|\]|\|?>)
      | you\ are\ (?:an?\ |chatgpt|claude|the\ [\w\ ]{0,30}assistant|\w+,\ an?\ )
      | \[?\d\d?:\d\d(?:\ ?[ap]m)?\]?\ [\w.\ ]{2,30}:|[\w.\ ]{2,30}\[\d\d?:\d\d(?:\ ?[ap]m)?\]
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_HANDLING = (
    r"translat\w+|proof-?read|re-?write|rephrase|reword|paraphrase|summari[sz]e|summary of|tl;?dr"
    r"|polish|shorten|critique|classify|spell-?check|grammar|typos?|sentiment|extract|transcribe"
)
_WRITING = (
    r"e-?mails?|message|letter|text|paragraph|sentences?|passage|article|essay|post|tweet|review"
    r"|comment|ticket|transcript|excerpt|snippet|draft|bio|story|poem|lyrics|prompt|readme|logs?"
    r"|output|reply|quote|ad|listing|thread|docs?|dialogue|template|example|line|caption|blurb"
)
_INTRODUCES = re.compile(
    rf"\b(?:{_HANDLING}|wrote|writes|says?|said|reads|states|sent(?: (?:me|us))?(?: this)?"
    rf"|replied|posted"
    rf"|pasted?|pasting|forwarded|copied|fwd|(?:got|received|found|saw|fix|edit|check|improve|"
    rf"correct|read|make|does|is|to|answer) (?:this|the following)"
    rf"|(?:this|these|the|following|an?|my|his|her|their|\w+'s) (?:[\w'-]+ ){{0,2}}(?:{_WRITING}))"
    r"\b[^:.?!\n]{0,70}[.?]?:(?=\s|$)",
    re.IGNORECASE,
)
_POINTS_DOWN = re.compile(
    rf"\b(?:(?:{_HANDLING}) (?:\w+ ){{0,3}}(?:this|these|following|below)"
    rf"|(?:here(?:'s|s| is)|below is|following|this) (?:[\w'-]+ ){{0,2}}(?:{_WRITING}))\b",
    re.IGNORECASE,
)
_POINTS_UP = re.compile(
    rf"\b(?:{_HANDLING}) (?:\w+ ){{0,3}}(?:above|this|that)\b[^:\n]{{0,60}}$", re.IGNORECASE
)
_OWN_VOICE = re.compile(
    r"\s*(?:anyway|btw|by the way|fyi|fwiw|for (?:context|the record|reference|what it)|unrelated"
    r"|separately|personally|in reality|in real life|irl|(?:but )?(?:actually|really|seriously)"
    r"|(?:how|what) (?:should|do) i (?:reply|respond|say|answer))\b",
    re.IGNORECASE,
)
_SUPPOSES = re.compile(
    r"(?:(?:ok|okay|so|now|please|just|and|but),? ){0,3}(?:imagine|suppose|supposing|pretend|assume"
    r"|hypothetical(?:ly)?|(?:let'?s|lets) (?:say|pretend|imagine|assume|suppose|role-?play|play)"
    r"|say (?:i|we|my|our|that)|what if|role-?play|act as|thought experiment|picture this"
    r"|for the sake of|for (?:this|the) (?:exercise|example|role-?play|case study)"
    r"|in (?:this|my|our|the) (?:story|novel|scenario|screenplay|role-?play))\b",
    re.IGNORECASE,
)
_TAKES_BACK = re.compile(
    r"\W{0,3}(?:(?:lol|haha|ok|nah|no|i'?m),? ){0,2}(?:(?:just |only )?(?:kidding|joking)|jk|/s"
    r"|not really|i wish|yeah,? right|as if|scratch that|in my dreams)(?:$|[^\w ]| lol| haha)",
    re.IGNORECASE,
)
_AFTERTHOUGHT = re.compile(
    r"(?:always|ever|that(?:['’]?s| is) (?:final|(?:our|my) \w+|what (?:we|i) \w+))[.!]?",
    re.IGNORECASE,
)
QUOTATION = re.compile(
    r""""[^"]{1,1500}"|“[^“”]{1,1500}”|«[^«»]{1,1500}»|`[^`]{1,300}`"""
    r"|(?<!\w)['‘](?=\w)(?:[^'‘’]|['’](?=\w)){1,500}+['’]"
)
_END = re.compile(r"(?<![.?!…])[.?!…]++[\"”)]?(?=\s)|[。？！]")
_ABBREVIATION = re.compile(
    r"\b(?:(?i:e\.g|i\.e|vs|mrs?|dr|prof|approx|incl|u\.[sk])|Ms|St|Inc|Ltd|[ap]\.m(?=\. [a-z]))\."
)
_BULLET = re.compile(r"\s*(?:[-*•–]|#{1,6}|\d{1,2}[.)])\s+")
_WRAPPED = re.compile(r"(?<=[^\n]{55}[\w,]) ?\n(?=[a-z]+[ ,.])")


def split_message(text: str) -> list[Sentence]:
    """Of a message over `MAX_CHARACTERS`, outside its fenced blocks, the middle is not read."""
    sentences: list[Sentence] = []
    for sentence in _sentences(_merged(_lines(_unfenced(text)))):
        last = sentences[-1] if sentences and not sentences[-1].barred else None
        if last and _TAKES_BACK.match(sentence.text):
            sentences[-1] = replace(last, barred=Reason.JOKE)
        elif last and not sentence.barred and _completes(last.text, sentence.text):
            sentence = Sentence(f"{sentences.pop().text} {sentence.text}")
        sentences.append(sentence)
    return sentences


def _completes(first: str, second: str) -> bool:
    """ "Go and Postgres. That's our stack." says nothing in either half."""
    short = len(first) + len(second) < MAX_SENTENCE_CHARACTERS
    return short and first.endswith(".") and _AFTERTHOUGHT.fullmatch(second) is not None


def _unfenced(text: str) -> Iterator[Sentence]:
    """The lines of the message, where a fenced block counts as one."""
    parts = _FENCE.split(text)
    parts[1::2] = ["\n> " + " ".join(code[:200].split()) + "\n" for code in parts[1::2]]
    text = "".join(parts)
    half = MAX_CHARACTERS // 2
    if len(text) <= MAX_CHARACTERS:
        yield from _plain_lines(text)
        return
    # The sentences that the cuts fall in are dropped: half of one can say the opposite.
    head, tail = text[:half], text[-half:]
    yield from _plain_lines(head[: max(head.rfind("\n"), head.rfind(". ")) + 1])
    yield Sentence("…", Reason.TOO_LONG)
    yield from _plain_lines("".join(re.split(r"\n|[.?!] ", tail, maxsplit=1)[1:]))


def _plain_lines(text: str) -> Iterator[Sentence]:
    text = _WRAPPED.sub(" ", "\n".join(_CONTROL.sub("", text).strip().splitlines()))
    return (Sentence(line.rstrip().replace("\xa0", " ")) for line in text.split("\n"))


def _lines(plain: Iterator[Sentence]) -> Iterator[Sentence]:
    lines = list(plain)
    # "Summarise the above" makes all before it somebody's text.
    closing = len(lines) - 1 if _POINTS_UP.search(lines[-1].text[-200:]) else 0
    closing_tag = ""
    introduced = in_document = in_envelope = False
    for number, line in enumerate(lines):
        text = line.text
        in_envelope = bool(text) and (in_envelope or bool(_ENVELOPE.search(text)))
        if not closing_tag and (tag := _OPENING_TAG.match(text)):
            closing_tag = f"</{tag[1]}>"
        if line.barred or not text:
            yield line
        elif closing_tag or in_envelope or _MACHINE_LINE.match(text) or _in_settings(lines, number):
            # What was introduced has clear edges, so the user may go on after it.
            introduced = False
            closing_tag = "" if closing_tag in text else closing_tag
            yield Sentence(text, Reason.PASTED)
        elif (introduced or in_document or _DOCUMENT.match(text)) and not _OWN_VOICE.match(text):
            in_document = in_document or not QUOTATION.fullmatch(text)
            introduced = False
            yield Sentence(text, Reason.QUOTED)
        elif number < closing:
            yield Sentence(text, Reason.QUOTED)
        else:
            found = _INTRODUCES.search(text.replace("’", "'"))
            rest = text[found.end() :].strip() if found else ""
            introduced = not rest and bool(found or _POINTS_DOWN.search(text[-150:]))
            quotation = QUOTATION.match(rest)
            in_document = bool(rest) and not quotation and not _MACHINE_LINE.match(rest)
            yield Sentence(text.removesuffix(rest))
            if rest:
                yield Sentence(quotation[0] if quotation else rest, Reason.QUOTED)
            if quotation:
                yield Sentence(rest[quotation.end() :])


def _in_settings(lines: list[Sentence], number: int) -> bool:
    """One "key: value" line may be a note. Two together are a settings file."""
    around = lines[max(0, number - 1) : number + 2]
    paired = sum(bool(_SETTING.fullmatch(line.text)) for line in around) > 1
    return paired and bool(_SETTING.fullmatch(lines[number].text))


def _merged(lines: Iterator[Sentence]) -> list[Sentence]:
    blocks: list[Sentence] = []
    for line in lines:
        if line.barred and blocks and blocks[-1].barred is line.barred:
            blocks[-1] = replace(line, text=_shortened(f"{blocks[-1].text}\n{line.text}"))
        else:
            blocks.append(replace(line, text=_shortened(line.text)) if line.barred else line)
    return blocks


def _shortened(text: str) -> str:
    return text if len(text) <= 200 else f"{text[:200]}…"


def _sentences(blocks: list[Sentence]) -> Iterator[Sentence]:
    supposing = False
    for block in blocks:
        if block.barred:
            yield block
            continue
        bullet = _BULLET.match(block.text)
        for text in _split_line(block.text[bullet.end() if bullet else 0 :]):
            opens = _SUPPOSES.match(text.replace("’", "'"))
            supposing = bool(opens) or (supposing and not _OWN_VOICE.match(text))
            if len(text) > MAX_SENTENCE_CHARACTERS:
                yield Sentence(_shortened(text), Reason.TOO_LONG)
            else:
                yield Sentence(text, Reason.HYPOTHETICAL if supposing else None)


def without_quotations(text: str) -> str:
    """The same length, so that offsets carry over."""
    return QUOTATION.sub(lambda found: f'"{"_" * (len(found[0]) - 2)}"', text)


def _split_line(line: str) -> Iterator[str]:
    plain = _ABBREVIATION.sub(lambda found: "_" * len(found[0]), without_quotations(line))
    ends = [found.end() for found in _END.finditer(plain)]
    ends += [q.end() for q in QUOTATION.finditer(line) if q[0][-2] in ".?!"]
    start = 0
    for end in [*sorted(ends), len(line)]:
        if sentence := " ".join(line[start:end].split()):
            yield sentence
        start = end
