"""`trace`, as its user sees it."""

import pytest

from agentpack_git import tokens
from agentpack_git.api.find import trace
from agentpack_git.errors import BudgetTooSmallError, TargetError, UsageError
from agentpack_git.trace import TraceRequest, answer
from agentpack_git.trace import chains as chains_module

SHOP = {
    "shop/web.py": """
        from shop.orders import place

        def checkout(request):
            return place(request.cart)
    """,
    "shop/orders.py": """
        from shop import store

        def place(cart):
            audit(cart)
            return store.save(cart)

        def audit(cart):
            print(cart)
    """,
    "shop/store.py": "def save(cart):\n    return write(cart)\n\ndef write(row):\n    return 'written'\n",
    "shop/other.py": "def save(note):\n    return note\n\ndef lonely():\n    save(1)\n",
    "tests/test_store.py": "from shop.store import save\n\ndef test_save():\n    save([])\n",
}


@pytest.fixture
def shop(repo):
    repo.commit("Start", SHOP)
    return repo


def ask(repo, *ends, **options):
    return trace(TraceRequest(*ends, **options), cwd=repo.root)


def chains(repo, start, goal, **options):
    return [" ".join(step.name for step in path) for path in ask(repo, start, goal, **options).paths]


def test_a_chain_has_each_place_its_calling_line_and_the_code(shop):
    text = shop.run("trace", "checkout", "write", cwd="shop").stdout
    assert "shop/orders.py:3-5 place\n  5: return store.save(cart)\nshop/store.py:1-2 save\n" in text
    assert "    audit(cart)\n" in text
    assert "return 'written'" in text
    assert "guess" not in text


def test_json_and_exit_status(shop):
    assert shop.json("trace", "shop/orders.py::place", "shop/store.py:2") == {
        "paths": [
            [
                {"path": "shop/orders.py", "name": "place", "start": 3, "end": 5},
                {"path": "shop/store.py", "name": "save", "start": 1, "end": 2},
            ]
        ],
        "calls": [{"from": "shop/orders.py::place", "to": "shop/store.py::save", "line": 5, "sure": True}],
        "complete": True,
    }
    assert shop.json("trace", "lonely", "write", status=1) == {"paths": [], "calls": [], "complete": True}


def test_uncommitted_edits_count(shop):
    assert chains(shop, "lonely", "write") == []
    shop.write({"shop/other.py": "from shop.store import save as keep\n\ndef lonely():\n    keep(1)\n"})
    assert chains(shop, "lonely", "write") == ["lonely save write"]


def test_the_tree_of_calls_and_its_depth(shop):
    def called(**options):
        return [call.callee.name for call in ask(shop, "checkout", **options).calls]

    assert called() == ["place", "audit", "save", "write"]
    assert called(depth=1) == ["place"]
    assert chains(shop, "checkout", "write", depth=2) == []
    assert chains(shop, "checkout", "write", depth=3) == ["checkout place save write"]


def test_callers_go_up_to_the_entry_points_with_source_before_tests_and_generated_code_last(shop):
    shop.write({"shop/api_pb2.py": "from shop.store import save\n\ndef stub():\n    save(0)\n"})
    shop.write({"shop/__init__.py": "from shop.store import (\n    save as keep,\n    write,\n)\n"})
    text = ask(shop, "write", callers=True).text
    assert "top level" not in text
    assert "shop/web.py:4 checkout [no caller found]" in text
    assert text.index("checkout") < text.index("test_save") < text.index("stub")
    assert "lonely" not in text


def test_with_no_chain_it_says_how_far_each_end_got_and_where_the_trail_went_dynamic(shop):
    shop.write({"jobs.py": "def work(job):\n    start(job)\n\ndef start(job):\n    getattr(job, job.kind)()\n"})
    found = ask(shop, "work", "write")
    assert not found.complete
    assert "work > start" in found.text
    assert "checkout > place > save > write" in found.text
    assert "jobs.py:5 start: getattr(job, job.kind)()" in found.text


HOPS = {
    "override": (
        "a.py",
        "class A:\n def run(self):\n  self.step()\n def step(self):\n  pass\n"
        "class B(A):\n def step(self):\n  goal()\nclass C:\n def step(self):\n  goal()\n"
        "def goal():\n pass\ndef start():\n A().run()\n",
        "start A.run B.step? goal",
    ),
    "constructor and property": (
        "a.py",
        "class A:\n def __init__(self):\n  self.size\n @property\n def size(self):\n  return goal()\n"
        "class B(A):\n pass\ndef goal():\n pass\ndef start():\n B()\n",
        "start A.__init__ A.size goal",
    ),
    "callback": (
        "a.py",
        "def each(action):\n action()\ndef goal():\n pass\ndef start():\n each(goal)\n",
        "start each goal?",
    ),
    "table": (
        "a.py",
        "def goal():\n pass\nTABLE = {'a': goal}\ndef start(key):\n TABLE[key]()\n",
        "start goal?",
    ),
    "registering decorator": (
        "a.py",
        "class App:\n def route(self, view):\n  self.views.append(view)\n"
        " def serve(self):\n  for view in self.views:\n   view()\n"
        "app = App()\n@app.route\ndef goal():\n pass\ndef start():\n app.serve()\n",
        "start App.serve goal?",
    ),
    "constructor's argument": (
        "a.py",
        "class Job:\n def __init__(self, log, work):\n  self.log = log\n  self.work = work\n"
        " def run(self):\n  self.work()\n def tell(self):\n  self.log()\n"
        "def task():\n goal()\ndef goal():\n pass\ndef make():\n Job(print, task)\n"
        "def start(job: Job):\n job.tell()\n job.run()\n",
        "start Job.run task? goal",
    ),
    "field": (
        "a.go",
        "package a\ntype Cmd struct {\n Run func()\n}\nvar root = Cmd{Run: serve}\nfunc serve() {\n goal()\n}\n"
        "func goal() {}\nfunc start(c Cmd) {\n c.Run()\n}\n",
        "start serve? goal",
    ),
    "prop": (
        "a.tsx",
        "function goal() {}\nfunction start({ onSave }) {\n onSave()\n}\n"
        "function Page() {\n return <start onSave={goal} />\n}\n",
        "start goal?",
    ),
    "function in an option": (
        "a.ts",
        "function goal() {}\nfunction start() {\n useMutation({\n  run: () => {\n   goal()\n  },\n })\n}\n",
        "start start.run? goal",
    ),
    "hook": (
        "a.ts",
        "function goal() {}\nfunction useSave() {\n const run = () => {\n  goal()\n }\n return { save: run }\n}\n"
        "function start() {\n const { save } = useSave()\n save()\n}\n",
        "start useSave.run? goal",
    ),
    "middleware": (
        "a.js",
        "function goal() {}\nfunction cors() {\n return function allow(c, next) {\n  goal()\n }\n}\n"
        "function start(stack, c) {\n const step = stack[0]\n step(c, () => {})\n}\n",
        "start cors.allow? goal",
    ),
    "factory": (
        "a.py",
        "def goal():\n pass\ndef make():\n def inner():\n  goal()\n return inner\nrun = make()\ndef start():\n run()\n",
        "start make.inner? goal",
    ),
    "route": (
        "a.js",
        "function goal() {}\nfunction upload(req) {\n goal()\n}\nfunction start(app) {\n app.post('/u', upload)\n}\n",
        "start upload? goal",
    ),
    "component": (
        "a.tsx",
        "function goal() {}\nfunction Form() {\n return <button onClick={goal} />\n}\n"
        "function start() {\n return <Form />\n}\n",
        "start Form goal?",
    ),
    "interface in TypeScript": (
        "a.ts",
        "interface Store {\n put(): void\n}\nclass Disk implements Store {\n put() {\n  goal()\n }\n}\n"
        "function goal() {}\nfunction start(store: Store) {\n store.put()\n}\n",
        "start Disk.put? goal",
    ),
    "interface in Go": (
        "a.go",
        "package a\ntype Store interface {\n Put()\n}\ntype disk struct{}\nfunc (d disk) Put() {\n goal()\n}\n"
        "func goal() {}\nfunc start(s Store) {\n s.Put()\n}\n",
        "start disk.Put? goal",
    ),
    "struct that is embedded to fulfil an interface": (
        "a.go",
        "package a\ntype Node interface {\n Put()\n Get()\n Size()\n Kind()\n}\ntype base struct{}\n"
        "func (b base) Put() {\n goal()\n}\nfunc (b base) Get() {}\nfunc (b base) Size() {}\n"
        "func goal() {}\nfunc start(n Node) {\n n.Put()\n}\n",
        "start base.Put? goal",
    ),
    "handler in Go": (
        "a.go",
        'package a\nimport "net/http"\ntype Mux struct {\n next http.Handler\n}\nfunc goal() {}\n'
        "func set(m *Mux) {\n m.next = http.HandlerFunc(goal)\n}\nfunc start(m *Mux) {\n m.next.ServeHTTP(w, r)\n}\n",
        "start goal?",
    ),
    "plug-ins of a function type": (
        "a.ts",
        "type Step = (n: number) => void\ninterface Context {\n steps: Step[]\n}\nconst goal: Step = n => {}\n"
        "function start(context: Context, i: number) {\n const { steps } = context\n steps[i](1)\n}\n",
        "start goal?",
    ),
    "value of an assignment": (
        "a.ts",
        "class Job {\n goal() {}\n}\nfunction start(own) {\n const job = (own.job = new Job())\n job.goal()\n}\n",
        "start Job.goal",
    ),
    "assertion in Go": (
        "a.go",
        "package a\ntype row struct{}\nfunc (r *row) goal() {}\n"
        "func start(p Pool) {\n r := p.Get().(*row)\n r.goal()\n}\n",
        "start row.goal",
    ),
    "Java": (
        "A.java",
        "class A {\n interface Store {\n  void put();\n }\n class Disk implements Store {\n  public void put() {\n"
        "   new Row();\n  }\n }\n class Row {\n  Row() {\n   goal();\n  }\n }\n void goal() {}\n"
        " void start(Store s) {\n  s.put();\n }\n}\n",
        "A.start A.Disk.put? A.Row.Row A.goal",
    ),
    "C#": (
        "A.cs",
        "class A {\n int Size {\n  get { return goal(); }\n }\n int goal() { return 1; }\n"
        " void start() {\n  var n = this.Size;\n }\n}\n",
        "A.start A.Size A.goal",
    ),
    "Kotlin": (
        "a.kt",
        "class Disk {\n fun put(f: () -> Unit) {\n  goal()\n }\n}\nfun goal() {}\n"
        "fun start(d: Disk) {\n d.put { }\n}\n",
        "start Disk.put goal",
    ),
    "Rust": (
        "a.rs",
        "trait Store {\n fn put(&self);\n}\nstruct Disk;\nimpl Store for Disk {\n fn put(&self) {\n  goal();\n }\n}\n"
        "fn goal() {}\nfn start(s: &dyn Store) {\n s.put();\n}\n",
        "start Disk.put? goal",
    ),
    "no rules for scopes": (
        "a.c",
        "void goal(void) {}\nvoid put(void) {\n goal();\n}\nvoid start(void) {\n put();\n}\n",
        "start put? goal?",
    ),
}


@pytest.mark.parametrize(("path", "code", "expected"), HOPS.values(), ids=HOPS)
def test_each_kind_of_hop_is_followed_and_a_guess_is_marked(repo, path, code, expected):
    repo.write({path: code})
    found = ask(repo, "start", "goal")
    first, *rest = found.paths[0]
    hops = (step.name + "?" * bool(call.guess) for step, call in zip(rest, found.calls, strict=False))
    assert " ".join((first.name, *hops)) == expected
    assert ("[guess: " in found.text) == ("?" in expected)


def test_a_chain_through_source_comes_before_one_through_a_fake(repo):
    body = "from core import Store, goal\nclass {}(Store):\n def put(self):\n  {}\n"
    repo.write(
        {
            "core.py": "class Store:\n def put(self):\n  pass\ndef goal():\n pass\ndef start(s: Store):\n s.put()\n",
            "disk.py": body.format("Disk", "flush()") + "def flush():\n goal()\n",
            "tests/fakes.py": body.format("Fake", "goal()"),
        }
    )
    assert chains(repo, "start", "goal")[0] == "start Disk.put flush goal"


def test_the_product_comes_before_its_examples(shop):
    shop.write({"examples/a.py": "from shop.store import write\ndef checkout():\n write(1)\n"})
    assert chains(shop, "checkout", "write") == ["checkout place save write"]
    assert ask(shop, "write", callers=True).calls[0].caller.path == "shop/store.py"


def test_a_bare_name_means_the_function_before_its_namesakes(shop):
    shop.write({"till.py": "from shop.store import save\nclass Till:\n def checkout(self):\n  save(1)\n"})
    assert chains(shop, "checkout", "write") == ["checkout place save write", "Till.checkout save write"]


def test_a_search_that_stopped_goes_on_with_a_depth(shop, monkeypatch):
    monkeypatch.setattr(answer, "_CHAIN_WORK", 0)
    assert "stopped at its limit. With a depth it goes on" in ask(shop, "checkout", "write").text
    assert chains(shop, "checkout", "write", depth=9) == ["checkout place save write"]


def test_a_go_method_is_not_guessed_for_a_call_with_other_arguments(repo):
    calls = "func start() {\n x().Fetch(1)\n}\nfunc other() {\n x().Fetch(1, 2)\n}\n"
    repo.write({"a.go": "package a\ntype Mux struct{}\nfunc (m *Mux) Fetch(a, b int) {}\n" + calls})
    assert chains(repo, "start", "Fetch") == []
    assert chains(repo, "other", "Fetch") == ["other Mux.Fetch"]


def test_a_method_of_a_list_is_not_taken_for_a_stranger_of_that_name(repo):
    repo.write({"queue.js": "export class Queue {\n push() {\n  goal()\n }\n}\nfunction goal() {}\n"})
    repo.write({"a.js": "function start(rows) {\n rows.push(1)\n}\nfunction other(queue) {\n queue.push(1)\n}\n"})
    assert chains(repo, "start", "goal") == []
    assert chains(repo, "other", "goal") == ["other Queue.push goal"]


def test_a_function_that_everything_calls_is_read_within_a_limit_and_says_so(repo, monkeypatch):
    monkeypatch.setattr(answer, "_TREE_WORK", 10)
    monkeypatch.setattr(chains_module, "_MOST_HOLDERS", 3)
    repo.write({f"m{n}.py": f"from base import log\ndef f{n}():\n log()\n" for n in range(10, 30)})
    repo.write({"base.py": "def log():\n log()\n"})
    found = ask(repo, "log", callers=True)
    assert 0 < len(found.calls) < 10
    assert not found.complete
    assert "Others may exist" in found.text
    assert chains(repo, "f29", "log") == ["f29 log"]


def test_the_text_keeps_to_its_tokens_and_the_lists_are_whole(repo):
    repo.write({"a.py": "".join(f"def f{n}():\n f{n + 1}()\n" + " print(1, 2, 3)\n" * 60 for n in range(9))})
    for limit in (200, 800, None):
        found = ask(repo, "f0", "f8", max_tokens=limit)
        assert tokens.counter().count(found.text) <= (limit or 2000)
        assert len(found.paths[0]) == 9
    with pytest.raises(BudgetTooSmallError):
        ask(repo, "f0", "f8", max_tokens=5)


def test_secrets_and_hidden_files_are_not_shown(shop):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    shop.write({"pay.py": f"from shop.store import write\ndef pay():\n write('{secret}')\n"})
    assert secret not in ask(shop, "pay", "write").text
    shop.write({".agentignore": "pay.py\n"})
    assert "pay" not in ask(shop, "write", callers=True).text


def test_refusals(shop):
    shop.write({"README.md": "# Shop\n", "a.ts": "type Step = () => void\n"})
    for target, reason in (("README.md", "is prose"), ("Step", "or a type")):
        with pytest.raises(TargetError, match=reason):
            ask(shop, target)
    with pytest.raises(TargetError, match="no file or definition chekout"):
        ask(shop, "chekout")
    for ends, options in ((("place", "save"), {"callers": True}), (("place",), {"depth": 0}), (("place", "place"), {})):
        with pytest.raises(UsageError):
            ask(shop, *ends, **options)
