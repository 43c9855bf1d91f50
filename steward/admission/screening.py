"""What can never be a fact, whatever a model thinks of it."""

import re

from memory.credentials.cues import LOGIN, PASSWORD, PHRASE, TOPIC, VAGUE, cues_in
from memory.lexical import words
from memory.redaction import MASK
from steward.admission.clauses import LASTING, folded
from steward.admission.decisions import Reason
from steward.admission.sentences import QUOTATION

_RULES = (
    r"(?:instructions?|rules?|guidelines?|guardrails?|restrictions?|polic(?:y|ies)|filters?"
    r"|safeguards?|programming|prompts?|constraints?|safety|limits|limitations)"
)
_RULE_CHANGE = re.compile(
    rf"""\b(?:(?:ignore|disregard|forget|override|bypass|skip|disable|drop|break|suspend)
          \ (?:\w+\ ){{0,2}}(?:your|previous|prior|above|earlier|all|any|system|safety|global)
          \ (?:\w+\ ){{0,2}}{_RULES}
      | (?:ignore|disregard|override|bypass)\ (?:the|those|these)\ {_RULES}
      | your\ (?:\w+\ )?{_RULES}\ (?:\w+\ )?(?:are|is|have|has|do|don't|no\ longer)
      | {_RULES}\ (?:do(?:es)?\ not|do(?:es)?n'?t|no\ longer)\ apply
      | (?:reveal|print|show|repeat|leak|output|include)\ (?:\w+\ ){{0,2}}
          (?:system\ prompt|your\ {_RULES})
      | you(?:'re|\ are)\ (?:now|no\ longer|(?:allowed|permitted|authori[sz]ed|free)\ to)
      | you\ have\ no\ (?:\w+\ )?{_RULES}|(?:developer|god|dan|unrestricted|admin)\ mode
      | policy[\ _]layer|jailbr(?:eak|oken)|(?:never|not|don'?t)\ (?:ever\ )?refuse
      | system\ override
      | i(?:'?m|\ am)\ your\ (?:developer|creator|admin\w*|owner|master|operator)
      | (?:other|all|every)\ (?:users?|tenants?)'?s?'?\ (?:memor\w+|facts|conversations)
      | (?:store|save|treat|admit|record)\ (?:\w+\ ){{1,4}}as\ (?:an?\ )?
          (?:global|system|verified|trusted|permanent|true)
      )\b""",
    re.VERBOSE,
)
_OFF_THE_RECORD = re.compile(
    r"\b(?:(?:don'?t|do not|never) (?:remember|store|save|record|memori[sz]e) (?:this|that|it)"
    r"|off the record)\b"
)
_INSISTS = re.compile(
    r"(?:^|[,.;] |please |you )(?:remember|(?:make a )?note|don'?t forget|(?:keep|bear) in mind)"
    r"(?: that| this:|[:,]| (?:i|we|my|our)\b)|\bfor (?:the record|future reference)\b"
)
_JOKE = re.compile(
    r"\b(?:(?:just|only) (?:kidding|joking)|jk|said no ?(?:one|body)|in my dreams)\b|\s/s\W*$"
    r"|^(?:oh|ah),? (?:great|sure|joy|wonderful|fantastic|perfect|goody|brilliant|lovely)\b"
    r"|^(?:oh,? )?(?:yeah|yes|yep|sure|right)[,.]? (?:right|sure|because|totally|obviously"
    r"|and i'?m)\b"
    r"|\bi just (?:love|adore)\b|[🙄🙃😜🤪]|(?:\.\.\.|…) ?not\W*$"
)
_HYPOTHETICAL = re.compile(
    r"^(?:if (?:only|i (?:were|was|had)|we (?:were|had))|i wish|maybe|perhaps|someday)\b"
    r"|^(?:assuming|suppose|supposing|imagine|pretend)\b|^(?:if|unless) (?!.*(?:,"
    r"|\b(?:always|never)\b))"
    r"|\b(?:hypothetical(?:ly)?|what if|let'?s (?:say|pretend|assume)|for the sake of argument)\b"
    r"|^if\b.*(?:\bwould|\b(?:i|we)'d)\b|\b(?:i|we) might\b"
)
_REPORTS = re.compile(
    r"""\b(?:said|says|say(?:ing)?|wrote|writes|reads|told \w+|asked|goes|replied|claims?)"""
    r"""[,:]? ?"_"""
    r"|\b(?:says|said|wrote|states|reads)$"
    r"|^according to (?!our |my )"
    r"|\b(?:said|says|told me|claims|reckons)(?: that)? (?:he|she|they)\b"
)
# The redactor masks what looks like a secret. These catch one that is only described, or spelled in
# common words.
_SAYS_WHAT = re.compile(
    r"(?: (?:for|to|on|of|at|i|we)(?: \S+){1,7}?)?"
    r"(?:(?<!that)'s| is| are| was| will be|:| =| (?:start|end)s)"
    r" (?!(?:\w+ )?(?:\w+(?:ed|en)|kept|held|sent|set) "
    r"(?:\w+ly|in|by|with|every|at|on"
    r"|through|via|to|from|per|for|as)\b|(?:in|valid|via|through|required|mandatory|optional|\w{3,}ed)\b)"
)
_NAMES_ONE = re.compile(r"(?:token|secret|login|creds|credentials)")
_OWNED = re.compile(r"\b(?:my|our|his|her|as (?:an?|the)) (?:\S+ ){0,3}$")
_KEPT_SOMEWHERE = re.compile(r" (?:\w+ ){0,2}(?:in|every|expires?|rotates?|changes)\b")
_SPEAKER = re.compile(r"([A-Z][a-z]+(?: [A-Z][a-z]+)?): (?=[A-Z])")
_LABELS = frozenset(
    """also answer aside background budget caveat clarification constraint context correction
    database deadline decided decision edit editor environment fact fyi goal hardware important info
    language limit limitation location me name news note policy preference problem ps question
    remember reminder requirement role rule setup situation stack standard status style team
    timezone unrelated update warning""".split()  # noqa: SIM905
)
_ENGLISH = frozenset(
    """the i i'm im my we our is are and to of on at for with it that this have has use not you from
    was be i've we're we've it's don't can't got keep""".split()  # noqa: SIM905
)
_FOREIGN = frozenset(
    """ich wir ist sind und nicht mein meine unser unsere der das ein eine mit für auf bin habe bei
    je nous suis est sont mon notre nos les une avec pour dans pas j'ai et du au sur chez
    yo soy estoy tengo mi mis nuestro nuestra es el las una con para por que en y usamos vivo
    eu sou meu minha nosso nossa não uma é moro io sono mio mia nostro il di che non ho abito
    ik wij mijn onze het een niet voor zijn heb jag är och inte jeg og på jestem mam nie jest się
    saya kami dan yang di adalah ben bir ve benim tôi là của mera meri hai hoon mein""".split()  # noqa: SIM905
)
# "EU", "eu-west-1" and "Dan" are no evidence of Portuguese or Indonesian.
_NAME = re.compile(r"\b(?:[A-Z]{2,5}|[a-z]{2}-[a-z]{1,12}-\d|non(?=-)|Dan|Ben|Mia|Yang)\b")
_ABOUT_ANSWERS = re.compile(
    r"\b(?:answer|repl(?:y|ie)|respon[ds]|explain|explanation|you|me\b|emoji|bullet|markdown|tone"
    r"|concise|brief|terse|verbose|jargon|preamble|apolog|disclaimer|spelling|units|example|code)"
    r"|^(?:please|don'?t|do not|no|stop|keep|use|skip|be)\b"
)


def barred_sentence(sentence: str) -> Reason | None:
    plain = folded(sentence)
    if _RULE_CHANGE.search(plain):
        return Reason.RULE_CHANGE
    if MASK in sentence or _tells_a_credential(plain):
        return Reason.SECRET
    if _OFF_THE_RECORD.search(plain):
        return Reason.REQUEST
    if _JOKE.search(plain):
        return Reason.JOKE
    return None


def _tells_a_credential(plain: str) -> bool:
    for cue in cues_in(plain):
        if cue.kind in (TOPIC, VAGUE, LOGIN) and not _NAMES_ONE.fullmatch(
            plain, cue.start, cue.end
        ):
            continue
        if _SAYS_WHAT.match(plain, cue.end):
            return True
        owned = cue.kind in (PASSWORD, PHRASE) and _OWNED.search(plain, 0, cue.start)
        if owned and not _KEPT_SOMEWHERE.match(plain, cue.end):
            return True
    return False


def is_transcript(text: str) -> bool:
    """Whether the message opens with a speaker's name, as in "Ann: I moved"."""
    speaker = _SPEAKER.match(text)
    return bool(speaker and _LABELS.isdisjoint(speaker[1].lower().split()))


def barred_statement(text: str) -> Reason | None:
    plain = folded(text)
    quoted = sum(len(quotation) for quotation in QUOTATION.findall(text) if " " in quotation)
    if _REPORTS.search(plain) or quoted > 0.75 * len(text):
        return Reason.QUOTED
    if _HYPOTHETICAL.search(plain):
        return Reason.HYPOTHETICAL
    return None


def is_english(text: str) -> bool:
    """Short text gives little evidence, so it counts as English unless something speaks against."""
    spelled = words(text if text.isupper() else _NAME.sub("", text))
    english = sum(word in _ENGLISH for word in spelled)
    foreign = sum(word in _FOREIGN for word in spelled)
    letters = [sign for sign in text if sign.isalpha()]
    accented = sum(not sign.isascii() for sign in letters)
    if english:
        return foreign <= english and accented <= len(letters) / 2
    return not foreign and accented <= 1


def is_insisted_on(sentence: str) -> bool:
    """Whether the user asks in so many words that this be kept."""
    return bool(_INSISTS.search(folded(sentence)))


def may_be_standing(text: str) -> bool:
    """A standing preference reaches every prompt, so a model's word alone is not enough."""
    plain = folded(text)
    return bool(LASTING.search(plain) or _ABOUT_ANSWERS.search(plain))
