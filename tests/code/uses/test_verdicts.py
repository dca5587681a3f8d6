"""Which lines use a symbol. In each project, SURE and UNSURE mark the lines that are expected; all others are not."""

import pytest

from agentpack_git.code.searched_files import SearchedFiles
from agentpack_git.code.uses import places_of
from agentpack_git.code.uses.resolver import Resolver
from agentpack_git.git.repo import discover
from agentpack_git.index import corpus
from agentpack_git.index.cache import with_cache

PROJECTS = {
    "python method": (
        "shop/cart.py::Cart.total",
        {
            "shop/__init__.py": "from .cart import *\n",
            "shop/cart.py": """
                class Base:
                    def total(self): ...  # UNSURE
                class Cart(Base):
                    def total(self):
                        '''The total.'''
                    def twice(self):
                        return 2 * self.total()  # SURE
                class Gift(Cart):
                    def total(self):  # SURE
                        return super().total()  # SURE
                class Order:
                    def __init__(self, cart: "Cart | None"):
                        self.cart = cart
                    def total(self):
                        total = self.cart.total()  # SURE
                        return total
                def make():
                    return Cart()
            """,
            "app.py": """
                import collections
                from typing import Optional
                import shop
                from shop import Order
                from flask import g
                def f(a, b: Optional[shop.Cart], c: list[shop.Cart], d: Order, e: collections.Counter):
                    a.total()  # UNSURE
                    b.total()  # SURE
                    for one in c:
                        print(f"{one.total()}")  # SURE
                    d.total()  # UNSURE
                    e.total()  # UNSURE
                    Order(a).total()
                    g.cart.total()  # UNSURE
                    shop.make().total()  # SURE
                    getattr(a, "total")  # UNSURE
                    print("total", total=1)
            """,
            "tests/conftest.py": "import pytest, shop\n@pytest.fixture\ndef cart():\n    return shop.Cart()\n",
            "tests/test_cart.py": "def test_it(cart):\n    assert cart.total()  # SURE\n",
        },
    ),
    "python function": (
        "lib/text.py::clean",
        {
            "lib/__init__.py": "",
            "lib/text.py": "def clean(x): ...\n__all__ = ['clean']  # UNSURE\n",
            "lib/other.py": "def clean(x): ...\nclean(1)\n",
            "lib/user.py": """
                from . import text, other
                from .text import clean as tidy  # SURE
                tidy(1)  # SURE
                other.clean(1)
                text.clean(1)  # SURE
                mock.patch("lib.text.clean")  # UNSURE
            """,
            "lib/shadow.py": """
                from lib.text import clean  # SURE
                def f(
                    clean=clean,  # SURE
                ):
                    return clean
                def g():
                    global clean  # SURE
                    clean = None
            """,
        },
    ),
    "python fixture": (
        "conftest.py::db",
        {
            "conftest.py": "@pytest.fixture(scope='session')\ndef db(): ...\n",
            "t/test_a.py": "def test_a(db):  # SURE\n    db.x()  # SURE\ndef helper(db):\n    db.x()\n",
        },
    ),
    "python constructor": (
        "a.py::Cart.__init__",
        {
            "a.py": "class Cart:\n    def __init__(self): ...\n",
            "b.py": "from a import Cart\nCart()  # SURE\nx: Cart\n",
        },
    ),
    "typescript method": (
        "src/graph.ts::Graph.clear",
        {
            "src/graph.ts": """
                export interface Clears { clear(): void }  // UNSURE
                export interface Screen { clear(): void; rows: number }
                export class Graph {
                  clear() {}
                  reset = () => this.clear()  // SURE
                }
                export async function load(): Promise<Graph> { return new Graph() }
            """,
            "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
            "src/index.ts": "export * from './graph.js'\n",
            "src/user.ts": """
                import { Graph, load, type Clears, type Screen } from '@/index'
                class Server {
                  constructor(private graph: Graph, private all: Map<string, Graph>) {}
                  async stop(a: Clears, b: Screen, c: any, d: Graph[], e: ReturnType<typeof load>) {
                    this.graph?.clear()  // SURE
                    this.all.clear()
                    this.all.get('a')!.clear()  // SURE
                    a.clear()  // UNSURE
                    b.clear()
                    c.clear()  // UNSURE
                    d.forEach((one) => one.clear())  // SURE
                    e.clear()  // UNSURE
                    ;(await load()).clear()  // SURE
                    ;(c as Graph).clear()  // SURE
                    const make = async () => { const made = new Graph(); return made }
                    ;(await make()).clear()  // SURE
                    const { graph } = this
                    return `${graph.clear()} clear`  // SURE
                  }
                }
            """,
        },
    ),
    "javascript function": (
        "lib/parse.js::parse",
        {
            "lib/parse.js": "function parse() {}\nmodule.exports = parse  // SURE\n",
            "a.js": "const read = require('./lib/parse')  // SURE\nread()  // SURE\n",
            "b.js": """
                const parse = require('./lib/parse')  // SURE
                const path = require('path')
                function Reader() {
                  this.parse = 1  // UNSURE
                  parse()  // SURE
                  path.parse({ parse: 1 })
                }
            """,
            "c.ts": "const all = {}\nconst some = all as typeof all\nconst { parse } = some  // UNSURE\n",
            "d.vue": "<template>{{ parse(é) }}</template><!-- SURE -->\n<script setup>\n"
            "import parse from './lib/parse'  // SURE\n</script>\n",
        },
    ),
    "go field": (
        "auth/config.go::Config.Token",
        {
            "go.mod": "module example.com/app\n",
            "auth/config.go": """
                package auth
                type Config struct { Token string }
                type Session struct { Token string }
                type Wrapped struct { *Config }
            """,
            "auth/load.go": """
                package auth
                func Load() (c *Config, err error) {
                    return &Config{Token: "x"}, nil  // SURE
                }
                func (w Wrapped) Get() string { return w.Token }  // SURE
            """,
            "main.go": """
                package main
                import ("encoding/json"; "example.com/app/auth")
                func f(s auth.Session, all []auth.Config, d *json.Decoder, v any) {
                    c, _ := auth.Load()
                    _ = c.Token  // SURE
                    _ = s.Token
                    d.Token()
                    _ = auth.Session{Token: ""}
                    _ = []auth.Config{{Token: ""}}  // UNSURE
                    _ = v.(auth.Config).Token  // SURE
                    for _, one := range all { _ = one.Token }  // SURE
                }
            """,
        },
    ),
    "java method": (
        "src/a/Writer.java::Writer.name",
        {
            "src/a/Writer.java": """
                package a;
                public class Writer {
                  String name;
                  public Writer name(String name) {
                    this.name = name;
                    return this;
                  }
                  class Inner { void f() { name("x"); } }  // SURE
                }
            """,
            "src/b/Writer.java": "package b;\nclass Writer { void name() {} }\n",
            "src/b/Local.java": "package b;\nclass Local { void f(Writer w) { w.name(); } }\n",
            "test/c/User.java": """
                package c;
                import a.Writer;
                import java.util.*;
                class User<T> {
                  void f(List<Writer> all, T t, Thread.State state, Object o) {
                    var w = new Writer();
                    w.name("a")  // SURE
                      .name("b");  // SURE
                    all.get(0).name("c");  // SURE
                    all.forEach(x -> x.name("d"));  // UNSURE
                    t.name();  // UNSURE
                    state.name();
                    ((Writer) o).name("e");  // SURE
                    run(Writer::name);  // SURE
                  }
                }
            """,
        },
    ),
    "java constructor": (
        "A.java::A.A",
        {"A.java": "class A {\n  A(int x) {}\n}\n", "B.java": "class B {\n  A a;\n  A b = new A(1);  // SURE\n}\n"},
    ),
    "csharp method": (
        "Sink.cs::Sink.Emit",
        {
            "Sink.cs": "class Sink : ISink {\n  public void Emit() {}\n}\n",
            "ISink.cs": "interface ISink {\n  void Emit();  // UNSURE\n}\n",
            "Light.cs": """
                class Light {
                  Sink Target { get; }
                  void Emit() {
                    Emit();
                    Target.Emit();  // SURE
                    var s = new Sink();
                    s?.Emit();  // SURE
                  }
                }
            """,
        },
    ),
    "kotlin method": (
        "Sink.kt::Sink.emit",
        {
            "Sink.kt": "package a\n\nclass Sink {\n    fun emit() {}\n}\n",
            "Light.kt": """
                package b

                import a.Sink

                class Light(val sink: Sink) {
                    fun emit() {
                        emit()
                        sink.emit()  // SURE
                        sink.apply { emit() }  // UNSURE
                    }
                }
            """,
        },
    ),
    "rust method": (
        "src/pool.rs::Pool.take",
        {
            "src/pool.rs": """
                pub struct Pool { take: bool }
                impl Pool {
                    pub fn new() -> Self { Pool { take: true } }
                    pub fn take(&self) {}
                    fn twice(&self) { self.take() }  // SURE
                }
            """,
            "src/main.rs": """
                use crate::pool::Pool;
                struct Queue;
                impl Queue { fn take(&self) {} }
                fn f(queue: &Queue, shared: Arc<Pool>) {
                    let pool = Pool::new();
                    pool.take();  // SURE
                    let _ = pool.take;
                    shared.take();  // SURE
                    queue.take();
                }
            """,
        },
    ),
    "no rules, and a namesake": (
        "cart.rb::Cart.total",
        {
            "cart.rb": "class Cart\n  def total; end\nend\nclass Order\n  def total; end  # UNSURE\nend\n",
            "app.rb": 'cart.total  # UNSURE\nCart.total  # SURE\n# total\nputs "#{x.total}"  # UNSURE\n',
        },
    ),
    "no rules, and an unmistakable name": (
        "a.c::read_line",
        {
            "a.c": "int read_line(void) { return 0; }\n",
            "b.cpp": "int x = read_line();  // SURE\n",
            "c.py": "read_line\n",
        },
    ),
    "a component": (
        "UserCard",
        {
            "ui/UserCard.vue": '<p class="UserCard big"/>\n<style>\n.UserCard { top: 0 }\n</style>\n',
            "a.vue": """
                <script setup>
                import Card from './ui/UserCard.vue'  // SURE
                </script>
                <template>
                  <Card title="Card" /><!-- SURE -->
                  <!-- <Card /> -->
                  <user-card /><!-- UNSURE -->
                  <user-card-list title="Card" />
                </template>
            """,
            "b.svelte": "<script>\nimport UserCard from './Other.svelte'\n</script>\n<UserCard />\n",
            "Other.svelte": "<p />\n",
            "c.astro": "---\nimport UserCard from '@/ui/UserCard.vue'  // SURE\n---\n<UserCard /><!-- SURE -->\n",
        },
    ),
    "a Terraform variable": (
        "net/variables.tf::var.cidr",
        {
            "net/variables.tf": 'variable "cidr" {}\n',
            "net/main.tf": 'resource "vpc" "a" {\n  one = "${var.cidr}/8"  # SURE\n  two = local.cidr\n}\n',
            "main.tf": 'module "net" {\n  cidr = 1  # UNSURE\n  other = var.cidr\n}\n',
        },
    ),
    "a Lua method": (
        "Cart:total",
        {"a.lua": "function Cart:total() end\n", "b.lua": "Cart:total()  -- SURE\ncart:total()  -- UNSURE\n"},
    ),
    "a syntax error rules nothing out": (
        "a.py::load",
        {"a.py": "def load(): ...\n", "b.py": "def f(load):  # UNSURE\n    return = = load  # UNSURE\n"},
    ),
    "cycles end": (
        "a.py::A.run",
        {
            "a.py": "from b import *\nclass A(B):\n    def run(self): ...\nx = y\ny = x\nx.run()  # UNSURE\n",
            "b.py": "from a import *\nclass B(A): ...\nB().run()  # SURE\nz.run()  # UNSURE\n",
        },
    ),
}


@pytest.mark.parametrize("project", PROJECTS)
def test_each_line_gets_its_verdict(check_marks, project):
    check_marks(*PROJECTS[project])


def test_the_resolver_says_what_a_name_at_a_place_refers_to(repo):
    repo.write(
        {
            "cart.py": "class Cart:\n    def total(self): ...\n",
            "shop.py": "from cart import Cart as Basket\n",
            "app.py": "import shop\nshop.Basket().total()\nunknown().total()\n",
        }
    )
    opened = discover(repo.root)

    def ask(cache):
        files = SearchedFiles(cache, corpus.of_work_tree(opened))
        return list(map(Resolver(files).meanings, places_of(files.open(["app.py"])[0], "total")))

    (traced,), untraced = with_cache(opened, ask)
    assert (traced.file.path, traced.file.line_at(traced.place.start), untraced) == ("cart.py", 2, [None])
