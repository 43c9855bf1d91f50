"""The gate table, applied: which memory a mode and an intent make eligible."""

from memory.policy import Policy
from memory.verdict import Eligibility, Intent, Mode, Plan
from steward.products import Resolution


def plan_for(policy: Policy, mode: Mode, intent: Intent, products: Resolution) -> Plan:
    gate = policy.rules.gates[mode]
    references = intent in gate.references and (products.named or gate.product == "known")
    eligibility = Eligibility(
        mode_rules=gate.mode_rules,
        references=products.editions if references else (),
        max_facts=None if gate.max_facts == "all" else gate.max_facts,
        past_turns=intent in gate.past_turns,
        outside_sources=intent in gate.outside_sources,
    )
    return Plan(mode, eligibility)
