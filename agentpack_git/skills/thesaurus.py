"""Words that people and skill descriptions use for the same thing."""

from functools import cache

from agentpack_git.index.terms import terms

_GROUPS = """
    bug defect crash broken error failure fail exception regression debug troubleshoot
    test spec assertion
    verify check confirm validate prove ensure
    document doc documentation docs manual guide wiki
    write draft author compose
    create build generate scaffold
    edit modify change update
    delete remove drop
    plan roadmap outline steps
    spec specification requirements prd rfc proposal
    ticket issue backlog
    pr pullrequest
    review feedback critique comments
    ci pipeline workflow actions
    deploy release ship publish rollout
    finish done complete wrap
    run execute
    parallel concurrent simultaneous
    separate isolated independent unrelated
    install download setup
    database db sql sqlite postgres mysql
    performance slow latency speed optimize profile
    security vulnerability exploit cve
    auth authentication login signin
    refactor cleanup simplify restructure
    ui interface frontend screen page website web
    style theme look appearance aesthetic
    color colour palette
    font typography typeface
    image picture photo graphic png illustration
    art artwork artistic
    animation animated gif
    slide deck presentation powerpoint pptx
    spreadsheet excel workbook xlsx csv
    chart graph plot visualization
    summary summarize summarise digest recap brief
    email mail newsletter
    meeting call agenda
    search find lookup research
    save record capture store
    cost price pricing
    idea brainstorm ideation
    discussion conversation chat
    translate translation localize i18n
    repo repository
    config configuration settings
    dependency package library
"""


def related(term: str) -> frozenset[str]:
    return _kin().get(term, frozenset())


@cache
def _kin() -> dict[str, frozenset[str]]:
    kin: dict[str, frozenset[str]] = {}
    for line in _GROUPS.split("\n"):
        group = frozenset(terms(line))
        for term in group:
            kin[term] = kin.get(term, frozenset()) | (group - {term})
    return kin
