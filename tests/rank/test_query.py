"""Tasks as people write them: with templates, examples, models to follow and questions."""

import pytest

from agentpack_git.api.packs import pack
from agentpack_git.rank import query


def leading(repo, task):
    record = pack(task, cwd=repo.root).record
    return [file.path for file in (*record.files, *record.omitted)]


def test_a_report_is_taken_apart():
    parts = query.take_apart(
        "Totals drift\n### Severity\nPlease tell us more.\nThe cents go missing.\n```js\nlet cart = fill();\n```\n"
        "TypeError: amount is not a number\n    at sum (src/cart.js:3:9)\n- Node: 20.1.0",
        template={"Please tell us more."},
    )
    assert parts.prose.split() == ["The", "cents", "go", "missing.", "TypeError:", "amount", "is", "not", "a", "number"]
    assert (parts.example, parts.trace.strip()) == ("let cart = fill();", "at sum (src/cart.js:3:9)")
    assert parts.quoted == ("amount is not a number",)


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("add a realm to X and Y, like Z has. Add tests.", "add a realm to X and Y."),
        ("cache prices the same way as Stock.level and add a test for it", "cache prices"),
        ("Add tests for the parser", "Add tests for the parser"),
        ("feat: add a PDF renderer and tests", "feat: add a PDF renderer"),
        ("fix flaky docs and tests", "fix flaky docs and tests"),
        ("paths like a/b are rejected", "paths like a/b are rejected"),
        ("fix the parser and add tests for empty input", "fix the parser and add tests for empty input"),
    ],
)
def test_a_model_to_follow_and_a_rider_are_not_the_request(line, title):
    assert query.take_apart(line).title == title


def test_an_example_does_not_take_over(repo):
    def scheme(name, options):
        return f"class {name}Auth:\n    def __init__(self, user{options}):\n        self.user = user\n"

    tests = "".join(
        f"def test_digest_realm_option_{n}():\n    assert DigestAuth('a', realm={n}).realm\n" for n in range(9)
    )
    files = {f"auth/{name.lower()}.py": scheme(name, "") for name in ("Basic", "Bearer", "Cookie")}
    repo.commit("Add", files | {"auth/digest.py": scheme("Digest", ", realm=None"), "tests/test_digest.py": tests})
    found = leading(repo, "add a realm option to BasicAuth and BearerAuth, like DigestAuth has. Add tests.")
    assert set(found[:2]) == {"auth/basic.py", "auth/bearer.py"}


@pytest.mark.parametrize("task", ["how are ignore rules applied?", "where are the rules of .gitignore parsed?"])
def test_a_question_about_what_a_program_reads_leads_with_the_program(repo, task):
    walker = "def apply_rules(folder):\n    rules = parse(folder / '.gitignore')\n    return ignore(folder, rules)\n"
    repo.commit("Add a walker", {"src/walk.py": walker, ".gitignore": "target\n"})
    for number in range(3):
        repo.commit("Ignore more", {".gitignore": f"# ignore rules\ntarget\nbuild{number}\n"})
    assert leading(repo, task)[0] == "src/walk.py"


def test_a_closing_tag_names_no_file_and_a_quoted_error_leads_to_its_caller(repo):
    files = {
        "src/script.js": "export function readScript(parser) {\n  return parser.next();\n}\n",
        "src/errors.js": "export const duplicateKey = 'a key may only be given once';\n",
        "src/element.js": "import { duplicateKey } from './errors';\nexport const check = () => fail(duplicateKey);\n",
    }
    repo.commit("Add", files | {f"src/other{n}.js": f"export const other{n} = {n};\n" for n in range(8)})
    report = "Cannot compile\n```html\n<script>\nlet a;\n</script>\n```\nError: a key may only be given once (3:1)"
    assert set(leading(repo, report)[:2]) == {"src/errors.js", "src/element.js"}
