"""What opening the leading files says of them, and of the files that they lead to."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

from agentpack_git.index import kinds
from agentpack_git.index.catalog import Catalog, module_name
from agentpack_git.index.postings import DEFINES
from agentpack_git.index.terms import compound
from agentpack_git.rank.reading import Reading, last_part
from agentpack_git.rank.scores import Scores, scaled, tally

_MOST_DEFINERS = 5
_MOST_CALLERS = 10


def file_features(readings: Mapping[int, Reading], leads: Scores) -> dict[str, Scores]:
    """What opening the files adds to their signals."""

    def best(score: str, code_only: bool = False) -> Scores:
        return {
            file: max((s * (1 - code_only * r.source.chunks[n].prose) for n, s in getattr(r, score).items()), default=0)
            for file, r in readings.items()
        }

    imported = {file: {compound(last_part(name)) for name in _imports(r)} for file, r in readings.items()}
    names = {file: compound(module_name(reading.source.path)) for file, reading in readings.items()}
    others = {file: [lead for lead in leads if lead in readings and lead != file] for file in readings}
    return {
        "opened": dict.fromkeys(readings, 1.0),
        "best chunk": scaled(best("body")),
        "best code": scaled(best("body", code_only=True)),
        "best title": scaled(best("title")),
        "best name": scaled(best("name_words")),
        "named definition": best("named"),
        "named member": best("member"),
        "frame definition": best("frame"),
        "phrase": {file: min(sum(reading.phrase.values()) / 3, 1.0) for file, reading in readings.items()},
        "best complaint": scaled(best("complaint")),
        "best cover": scaled(best("cover")),
        "message": {file: max(r.literal.message.values(), default=0.0) for file, r in readings.items()},
        "runs": _runs(readings),
        "imports": {f: sum(leads[lead] for lead in others[f] if names[lead] in imported[f]) for f in readings},
        "defines little": {file: 1 / (1 + len(r.source.outline.definitions)) for file, r in readings.items()},
    }


def _runs(readings: Mapping[int, Reading]) -> Scores:
    """Words that stand together as in the task say the more, the fewer of the opened files have them so."""
    holders = Counter(run for reading in readings.values() for run in reading.literal.held)
    return {
        file: min(math.sqrt(sum(weight / holders[run] for run, weight in reading.literal.held.items()) / 2), 1.0)
        for file, reading in readings.items()
    }


def neighbours(
    files: Iterable[int], readings: Mapping[int, Reading], leads: Scores, catalog: Catalog
) -> dict[str, Scores]:
    """How each file stands to the leading ones: in their folder, of their name, or spoken of by them."""
    beside, namesake, spoken = tally(), tally(), tally()
    for file in files:
        folder, name = catalog.paths[file].rpartition("/")[0], compound(module_name(catalog.paths[file]))
        for lead, weight in leads.items():
            if lead != file:
                beside[file] += weight * (catalog.paths[lead].rpartition("/")[0] == folder)
                namesake[file] += weight * (compound(module_name(catalog.paths[lead])) == name)
                spoken[file] += weight * (lead in readings and readings[lead].source.holds(name))
    return {"beside": beside, "namesake": namesake, "spoken of": spoken}


def callers_of_messages(readings: Mapping[int, Reading], catalog: Catalog) -> Scores:
    """The files that use what raises a quoted message, or the constant that holds it."""
    raisers = {
        compound(name): (file, strength)
        for file, reading in readings.items()
        if catalog.kinds[file] not in (kinds.TEST, kinds.DOCS, kinds.CHANGELOG)
        for name, strength in reading.literal.raisers.items()
    }
    found = tally()
    for name, entries in catalog.lookup(raisers).items():
        raiser, strength = raisers[name]
        files = [file for file, _ in catalog.counts(entries) if catalog.kinds[file] == kinds.SOURCE and file != raiser]
        if len(files) <= _MOST_CALLERS:
            for file in files:
                found[file] = max(found[file], strength / math.sqrt(len(files)))
    return found


def callees(readings: Mapping[int, Reading], leads: Scores, catalog: Catalog) -> Scores:
    """The files that define what the leading files' best chunks call: the fault is often one call further down."""
    calls = {lead: readings[lead].calls() for lead in leads if lead in readings}
    entries = catalog.lookup({DEFINES + name for names in calls.values() for name in names})
    found = tally()
    for lead, names in calls.items():
        for name, weight in names.items():
            files = [file for file, _ in catalog.counts(entries.get(DEFINES + name, ()))]
            if len(files) <= _MOST_DEFINERS and lead not in files:
                for file in files:
                    found[file] += leads[lead] * weight / len(files)
    return {file: min(math.sqrt(score / 2), 1.0) for file, score in found.items()}


def _imports(reading: Reading) -> list[str]:
    paths = reading.source.outline.imports
    return [module_name(name) if "/" in name or kinds.is_code(name) else name.replace("::", ".") for name in paths]
