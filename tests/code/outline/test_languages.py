"""Components, Dart, Elixir, Scala, Lua, SQL and HCL; and definitions behind conditionals and wrappers."""

from textwrap import dedent

import pytest

from agentpack_git.code.outline import outline
from agentpack_git.index import kinds


def read(path, text):
    return outline(path, dedent(text).lstrip("\n"))


def spans(found):
    return ", ".join(f"{d.name} {d.start}-{d.end}" for d in found.definitions)


def docs(found):
    return {d.name: d.doc for d in found.definitions if d.doc}


def test_a_component_has_the_definitions_of_all_its_scripts():
    found = read(
        "Cart.vue",
        """
        <template>
          <p>function notCode() {}</p>
        </template>
        <!-- <script>function old() {}</script> -->
        <script type="application/ld+json">{"a": 1}</script>
        <script>export const LIMIT = 3</script>
        <script setup lang="ts" generic="T extends Map<K, V>">
        import Row from './Row.vue'
        function apply(code: string): number {
          return 1
        }
        </script>
        """,
    )
    assert (found.language, spans(found), found.imports) == ("vue", "LIMIT 6-6, apply 9-11", ("./Row.vue",))


def test_svelte_and_astro():
    assert spans(read("a.svelte", "<script>\n  let n = $state(0)\n</script>\n{#if n}{n}{/if}\n")) == "n 2-2"
    astro = "---\ninterface Props {}\n---\n<script src='a.js' />\n<p/>\n<script>\nfunction open() {}\n</script>\n"
    assert spans(read("a.astro", astro)) == "Props 2-2, open 7-7"


def test_a_component_without_a_script_gets_windows():
    assert [d.kind for d in read("a.vue", "<template><p/></template>\n").definitions] == ["window"]


def test_dart():
    found = read(
        "a.dart",
        """
        import 'package:shop/till.dart';
        class Basket {
          static const limit = 1;
          final int size;
          const Basket(this.size);
          factory Basket.empty() => Basket(0);
          /// Adds up.
          @override
          double total(List<double> prices) {
            double taxed(double price) {
              return price;
            }
            return 1;
          }
          bool get isEmpty => true;
          bool operator ==(Object other) => true;
        }
        mixin Named { void rename(); }
        extension on String { void shout() {} }
        typedef Price = double Function();
        void main() {
          group('basket', () {
            test('adds', () {});
          });
        }
        """,
    )
    assert spans(found) == (
        "Basket 2-17, Basket.limit 3-3, Basket.Basket 5-5, Basket.empty 6-6, Basket.total 7-14, "
        "Basket.total.taxed 10-12, Basket.isEmpty 15-15, Basket.operator== 16-16, Named 18-18, Named.rename 18-18, "
        "String 19-19, String.shout 19-19, Price 20-20, main 21-25, basket 22-24, adds 23-23"
    )
    assert (docs(found), found.imports) == ({"Basket.total": "Adds up."}, ("package:shop/till.dart",))


def test_elixir():
    found = read(
        "a.ex",
        '''
        defmodule Shop.Till do
          @moduledoc "Takes money."
          alias Shop.Tax
          @limit 3
          @doc """
          Sells.

              def example, do: 1
          """
          @spec sell(integer) :: integer
          def sell(n) when n > 1 do
            n
          end
          def sell(_), do: 0
          defp empty?, do: true
          describe "selling" do
            test "works", context do
            end
          end
        end
        ''',
    )
    assert spans(found) == (
        "Shop.Till 1-20, limit 4-4, Shop.Till.sell 5-13, Shop.Till.sell 14-14, Shop.Till.empty? 15-15, "
        "selling 16-19, works 17-18"
    )
    assert (docs(found), found.imports) == ({"Shop.Till": "Takes money.", "Shop.Till.sell": "Sells."}, ("Shop.Tax",))


def test_scala():
    found = read(
        "a.scala",
        """
        import shop.tax._
        case class Till(size: Int) {
          def sell(n: Int): Int = {
            val local = 1
            n
          }
        }
        object Till:
          val Limit = 3
        extension (n: Int)
          def twice = n * 2
        class TillSpec extends Spec {
          test("sells") { check() }
          "A till" should "open" in { check() }
        }
        """,
    )
    assert spans(found) == (
        "Till 2-7, Till.sell 3-6, Till 8-9, Till.Limit 9-9, twice 11-11, TillSpec 12-15, sells 13-13, "
        "A till should open 14-14"
    )
    assert found.imports == ("shop.tax",)


def test_lua():
    found = read(
        "a.lua",
        """
        local tax = require("shop.tax")
        local Till = {}
        --- Sells.
        function Till:sell(n)
          local total = 1
        end
        Till.open = function() end
        describe("till", function()
          it("sells", function() end)
        end)
        """,
    )
    assert spans(found) == "Till 2-2, Till.sell 3-6, Till.open 7-7, till 8-10, sells 9-9"
    assert (docs(found), found.imports) == ({"Till.sell": "Sells."}, ("shop.tax",))


def test_hcl_goes_by_terraform_addresses():
    found = read(
        "main.tf",
        """
        # The network.
        resource "aws_vpc" "main" {
          tags { name = 1 }
        }
        variable "cidr" {}
        locals {
          zone = "a"
        }
        module "db" {
          source = "./db"
        }
        """,
    )
    assert (spans(found), found.imports) == (
        "aws_vpc.main 1-4, var.cidr 5-5, local.zone 7-7, module.db 9-11",
        ("./db",),
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-- Who buys.\nCREATE TABLE IF NOT EXISTS public.\"Users\" (\n  note text DEFAULT ';'\n);\n", "Users 1-4"),
        ("/* create table old (); */\ninsert into t values ('create table x');\ncreate view v as select 1;\n", "v 3-3"),
        ("create function f() returns int as $b$\nbegin\n create table t();\nend;\n$b$ language plpgsql;\n", "f 1-5"),
        (
            "DELIMITER $$\nCREATE PROCEDURE p()\nBEGIN\n IF a THEN b; END IF;\nEND$$\nCREATE TABLE t (a);\n",
            "p 2-5, t 6-6",
        ),
        ("CREATE PROC [dbo].[p] AS\nSELECT 1;\nSELECT 2;\nGO\nCREATE TABLE t (a int)\nGO\n", "p 1-3, t 5-5"),
        ("create function f() return 1;\ncreate trigger g after insert on t begin\n a;\nend;\n", "f 1-1, g 2-4"),
        ("create table :s.a (x);\ncreate table ${s}.b (x);\ncreate table @s@.c (x);\n", "a 1-1, b 2-2, c 3-3"),
    ],
    ids=["quoted", "not-code", "postgres", "mysql", "sql-server", "sqlite", "placeholders"],
)
def test_sql(text, expected):
    assert spans(read("a.sql", text)) == expected


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "a.cs",
            "class A {\n#if X\nvoid F() {}\n#elif Y\nvoid G() {}\n#else\nvoid H() {}\n#endif\n}\n",
            "A A.F A.G A.H",
        ),
        ("a.cs", "static class E {\n  extension(string s) {\n    public int F() { return 1; }\n  }\n}\n", "E E.F"),
        ("a.cpp", "struct A {\n#ifdef X\nvoid f() {}\n#else\nvoid g() {}\n#endif\n};\n", "A A.f A.g"),
        ("a.rs", "cfg_if! {\n  if #[cfg(unix)] {\n    fn f() {}\n  } else {\n    fn g() {}\n  }\n}\n", "f g"),
        ("a.php", "<?php\nif (a) { class A {} } elseif (b) { class B {} }\n", "A B"),
    ],
)
def test_every_branch_and_block_has_its_definitions(path, text, expected):
    assert [d.name for d in read(path, text).definitions] == expected.split()


def test_a_wrapped_function_goes_by_its_variable():
    found = read(
        "a.tsx",
        """
        const Page = memo(forwardRef<Ref>((props) => {
          const submit = useCallback(async () => {
            await save();
          }, []);
          const pick = React.useCallback((row) => select(row), []);
          const rows = useMemo(() => {
            return [];
          }, []);
          const timer = setTimeout(() => {
            tick();
          });
        }));
        """,
    )
    listing = [f"{d.kind} {d.name}" for d in found.definitions]
    assert listing == ["function Page", "function Page.submit", "function Page.pick", "constant Page.rows"]


@pytest.mark.parametrize(
    "suffix", ["vue", "svelte", "astro", "dart", "ex", "scala", "lua", "sql", "pgsql", "tf", "hcl"]
)
def test_they_count_as_source(suffix):
    assert kinds.by_path(f"app/shop.{suffix}") == kinds.SOURCE
