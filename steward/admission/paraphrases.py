"""Many ways to say a thing, rewritten as one, so that claims can be compared."""

import re

from steward.admission import vocabulary as known

_PLACES = "|".join(word for word, kind in known.KIND_OF.items() if kind in ("city", "country"))
_THINGS = "|".join(map(re.escape, known.KIND_OF))
_JOBS = "|".join(word for word, kind in known.KIND_OF.items() if kind == "job")
_ADVERBS = r"(?:(?:have|am|is|are|just|now|recently|actually|currently|finally|been) )*"
_SOMEONE = rf"(?:my|our) (?:{'|'.join(sorted(known.PEOPLE))}|manager) |(?-i:[A-Z][a-z]*[a-rt-z] )"
_WHO = rf"^(?:(?:i|we) |({_SOMEONE}))??{_ADVERBS}"
_WHEN = r"(?:last|this) (?:week|month|year|spring|summer|autumn|fall|winter|quarter|sprint|weekend)"


def _rewrites(*rules: tuple[str, str]) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern, re.IGNORECASE), replacement) for pattern, replacement in rules]


_SYNONYMS = _rewrites(
    (rf"\b(?:(?:as_of|since|starting) )?(?:{_WHEN}|yesterday|today|\w+ \w+s ago)\b", "now"),
    (r"\b(?:hate|hates|dislike|dislikes|loathe|can not stand|gone off)\b", "not like"),
    (r"\b(?:gave up|given up|got rid of|have rid of|shut down|broke up with)\b", "dropped"),
    (r"\b(?:moved|migrated|switched) (?:off of|off|away from)\b", "dropped"),
    (r"\b(?:am |are )?(?:done|finished) with\b", "dropped"),
    (r"\b(to|is|are|for) an? (?=(?:minute|hour|day|week|month|year)\b)", r"\1 1 "),
    (r"\bwould (?:rather(?: have)?|(?:actually )?prefer)\b", "prefer"),
    (r"\b(?:address|refer to) me as\b", "call me"),
    (r"\bany_more\b", "anymore"),
    (r" 's (?=(?:been|only|now|on|in|at|an?|called|call|\d\S*|\w+ed)\b)", " is "),
    (r"\b(?:gone|went|became|become) (?=vegan|vegetarian|pescatarian|freelance|remote)", "am now "),
    (r"\b(?:grown|come) to\b", "now"),
    (r" is (now )?(?:maintained|owned|led|managed|run) by\b", r" owner is \1"),
    (r"\blast night\b", "now"),
    (r"\b(?:is|are) going (?:up|down)\b", "changed"),
    (r"^(?:i|we) have (married|engaged|divorced)\b.*", r"i am now \1"),
    (r"^(\w+) (?:have )?replaced (\w+) as (.*)", r"\3 is now \1"),
    (r"\b(?:started|took up|taken up) (?=\w+ing\b(?!.* again))(?!working)", "also "),
    (r"\bstarted (?=\w+ing\b)", "now "),
    (r"\btoo(?= now$|$)", "also"),
    (r"\bevery (?:2 weeks|other week)\b", "fortnightly"),
    (r"(?<!not )(?<!never )\beat(?:ing)? (?:meat|chicken|beef)\b", "am omnivore"),
    (r"\b(?:went|gone|am|is|are) (?:up|down) (?=to|from)", "changed "),
    (
        r"\b(?:gone|went) (?:over |back )?(?=to (?-i:[A-Z])|to an? |into )|\bpassed (?=\d)",
        "switched ",
    ),
    (r"\b(?:like i said|as i (?:said|mentioned)|change of plans?|scratch that)\b", ""),
    (r"\bhave an? (\w+) allergy\b", r"am allergic to \1"),
    (r"\b(?:at )?(?:around|about) (?=\d\d?(?: now|$))", "at "),
    (r"\bfully remote\b|\bam remote\b", "work remote"),
    (r"\bpassed away\b", "died"),
    (r"^(?:.* )?my last day at\b", "i left"),
    (r"^(?:i )?(?:have|was) (?:laid off|fired|made redundant)\b", "i left job"),
    (r"^(?:i )?(?:have |just )*graduated(?= now$|$)", "job is not student anymore"),
    (r"\b(?:midnight|noon)\b", "12:00"),
    (r"^(\w+) (?:have been|was|is now) renamed (?:to )?(\w+)", r"replaced \1 with \2"),
    (r"\bgraduated from\b", "left"),
    (
        r"\b(?:dropped|ditched|left) (.+?) (?:for|in prefer of) (?=(?-i:[A-Z]))",
        r"replaced \1 with ",
    ),
    (r"\bfrom home\b", "remote"),
    (r"\b(?:from|in) the office\b", "onsite"),
)
_ATTRIBUTES = _rewrites(
    (rf"{_WHO}(?:live|lives|living|based) (?:now )?(?:in|out of) ", r"\1home is "),
    (rf"{_WHO}(?:moved|relocated) (?:\w+ ){{0,3}}to (?=(?:{_PLACES})\b)", r"\1home is now "),
    (
        rf"^(?!we ){_WHO}(?:moved|relocated) (?:back |house )?to (?!(?:{_THINGS})\b)"
        r"(?=(?-i:[A-Z]))",
        r"\1home is now ",
    ),
    (rf"^i am (?:now )?in (?=(?:{_PLACES})(?: now| these_days)?$)", "home is "),
    (r"^i am (?:now )?in (?=(?-i:[A-Z])\w+ (?:now|these_days)$)", "home is "),
    (r"^(?:my|our) (?:flat|house|home) is (?:now )?in |^(?:i am|we are) renting in ", "home is "),
    (r"^i am (?:now at (?=(?-i:[A-Z]))|at (?=(?-i:[A-Z]).* now$))", "employer is "),
    (rf"{_WHO}(?:am on|am in|sit on|work on|\w+ed to|joined) the (.+) team\b", r"\1team is \2"),
    (r"^(?:i|we) have a new (\w+) (?:call )?(?=(?-i:[A-Z]))", r"\1 is now "),
    (rf"{_WHO}(?:work|works|working) (?:now )?(?:at|for) (?!night|home|\d)", r"\1employer is "),
    (
        rf"{_WHO}(?:joined(?! (?:a|an|the) )|(?:(?:now )?working|started) at"
        r"|(?:started|have|took|accepted) a (?:new )?(?:job|role|position) (?:at|with)) ",
        r"\1employer is now ",
    ),
    (rf"{_WHO}(?:was )?promoted to ", r"\1job is now "),
    (rf"^i (?:am|work as) (?:now )?(?:an?|the) (?=(?:\S+ ){{0,2}}(?:{_JOBS})\b)", "job is "),
    (r"^my (new )?(?:job title|title|role|job) is ", r"\1job is "),
    (r"^i (?:now )?(?:take the )?(\w+) to work\b", r"commute is by \1"),
    (r"^(\w+) (?:have )?(?:took|taken) over (?:from \w+ )?as (.*)", r"\2 is now \1"),
    (r"^i (?:now )?report to ", "manager is "),
    (r"^i (?:now )?go by ", "call me "),
    (rf"{_WHO}(?:am|is|turned) (\d+)(?: years old)?(?=(?: now)?$)", r"\1age is \2"),
    (r"^(\w+(?: \w+)?) (?:is|took over as) (?:now )?((?:my|our|the) .*)", r"\2 is \1"),
    (r"^there (?:is|are) (.*) (?:on|in) ((?:my|our|the) .*)", r"\2 have \1"),
    (r"^(?:we|i) renamed (.+?) to ", r"\1 is now call "),
    (
        r"^(\w+) (?:now )?(owns|leads|manages|maintains|handles) ((?:the|our) .*?)( now)?$",
        r"\3 owner is \1\4",
    ),
)


def in_common_words(clause: str) -> str:
    return _rewritten(clause, _SYNONYMS)


def as_attribute(clause: str) -> str:
    """Turns "I moved to Oslo" into "home is now Oslo", and likewise for other attributes."""
    return _rewritten(clause, _ATTRIBUTES)


def _rewritten(clause: str, rules: list[tuple[re.Pattern[str], str]]) -> str:
    for pattern, replacement in rules:
        clause = pattern.sub(replacement, clause)
    return clause
