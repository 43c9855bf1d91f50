"""Families of words, so that one example teaches the head about the rest of its family.

They decide nothing by themselves: training gives each family its weight.
"""

import re

_FAMILIES = {
    "language": """python java javascript js typescript ts rust golang kotlin swift php ruby perl
        scala haskell lua julia matlab sql html css bash powershell vba cpp csharp dart solidity
        verilog assembly glsl cuda latex regex yaml json xml svg react vue angular svelte django
        flask fastapi node nodejs pandas numpy pytorch tensorflow keras matplotlib pygame tkinter
        unity godot flutter tailwind jquery selenium opencv arduino excel terraform ansible
        dockerfile ffmpeg питоне""",
    "artefact": """code script function program class method app website webpage bot plugin
        extension query macro formula snippet component endpoint shader implement implementation
        refactor compile gui cli scraper oneliner код скрипт функцию программу бота запрос código
        programa función função skript fonction funktion 码 函 脚""",
    "literary": """poem poetry story stories song lyrics haiku sonnet limerick rap verse chorus joke
        jokes riddle novel fiction fanfic tale monologue dialogue scene chapter character roleplay
        pretend funny humorous rhyme rhymes essay speech стих стихотворение сказку рассказ песню
        песни историю poema poème cuento historia história gedicht geschichte wiersz opowiadanie
        诗 歌 詩 시""",
    "prose": """email letter tweet post caption blog sentence sentences paragraph word words text
        grammar spelling synonym synonyms paraphrase proofread headline bio invitation tone idiom
        phrase passage article""",
    "leisure": """recipe cook cooking dinner lunch breakfast meal food restaurant movie movies film
        films book books music album playlist tv trip travel holiday vacation hotel flight wedding
        birthday party friend friends family kids child dog cat workout exercise weather football
        hobby shopping wife husband mum mom dad girlfriend boyfriend""",
    "ideas": """idea ideas brainstorm brainstorming ideate suggest suggestions names slogans titles
        themes topics concepts alternatives creative innovative unusual spitball riff invent
        speculate идеи идей придумай предложи названий idées ideias ideen""",
    "norms": """prove proof theorem lemma axioms rigorous rigorously formal formally formalize
        formalise spec specification specify requirements invariant invariants normative shall
        clause definition precise precisely preconditions докажите докажи demuestra beweise 证""",
    "maths": """calculate compute solve derive integral derivative equation equations probability
        integer integers polynomial matrix triangle angle radius sum remainder divisible prime
        frac sqrt velocity mass expected variance estimate найдите решите вычислите calcula
        berechne 求""",
    "analysis": """explain why difference differences compare comparison analyze analyse analysis
        evaluate assess critique tradeoffs pros cons mechanism causes impact implications factors
        overview versus vs объясни почему разница explica explique erkläre diferencia""",
    "systems": """server database api kubernetes docker linux aws azure network protocol cluster
        latency cache thread gpu cpu memory algorithm architecture model neural llm dataset
        encryption compiler kernel postgres redis kafka tcp http dns deploy""",
}
_FAMILY_OF = {word: name for name, words in _FAMILIES.items() for word in words.split()}
_SHAPES = {
    "source": re.compile(r"```|[;{}]\s?\n|\w\(\)|=>|==|\w_\w+[(. =]|^ {2}", re.MULTILINE),
    "formula": re.compile(r"\\[a-z]{3}|\w\^[\w{(]|\d ?[+*=<>≤≥] ?\w"),
}


def cues(text: str, tokens: list[str]) -> list[str]:
    """The families that `tokens` touch, and the shapes that `text` has, in a fixed order."""
    found = {_FAMILY_OF[token] for token in tokens if token in _FAMILY_OF}
    return [*sorted(found), *(name for name, shape in _SHAPES.items() if shape.search(text))]
