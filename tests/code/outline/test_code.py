"""What each language's outline holds."""

from textwrap import dedent

import pytest

from agentpack_git.code.outline import language_of, outline


def read(path, text):
    return outline(path, dedent(text).lstrip("\n"))


def listing(found):
    return [f"{d.kind} {d.name}" for d in found.definitions]


def place(found, name):
    d = next(d for d in found.definitions if d.name == name)
    return d.start, d.line, d.body, d.end, d.doc


def test_python():
    found = read(
        "a.py",
        '''
        # Copyright 2020 Someone
        """Shops and tills."""
        import os.path as p, sys
        from . import (till,  # the till
            bag as b)
        LIMIT = 3

        # Not the docstring.
        @register(
            "shop")
        class Shop(Base):
            """A shop that
            sells. Also buys.

            import nothing
            """
            owner = None
            class Door: ...

            async def sell(
                self,
            ) -> int:
                # why
                from .tax import rate
                for item in self.items:
                    def price(): ...
                total = 1
        try:
            def fast(): ...
        except ImportError:
            fast = None
        ''',
    )
    assert listing(found) == [
        "constant LIMIT",
        "class Shop",
        "class Shop.Door",
        "method Shop.sell",
        "function Shop.sell.price",
        "function fast",
        "variable fast",
    ]
    assert [d.parent for d in found.definitions] == [-1, -1, 1, 1, 3, -1, -1]
    assert place(found, "Shop") == (8, 11, 11, 27, "A shop that sells.")
    assert place(found, "Shop.sell") == (20, 20, 22, 27, "")
    assert found.imports == ("os.path", "sys", ".till", ".bag", ".tax")
    assert found.doc == "Shops and tills."


def test_javascript():
    found = read(
        "a.jsx",
        """
        import x from './x'
        const fs = require('fs')
        // import y from 'commented-out'

        /** Draws it. */

        export const View = (props) => <p>{props.a}</p>
        module.exports.run = function () {}
        Shop.prototype.sell = function (item) {}
        export function plugin() {
          const count = 1
          const helper = () => count
          return {
            start() {
            },
            load: {
              filter: /x/,
              handler(id) {
              },
            },
            'end': async () => {
            },
          }
        }
        describe('shop', () => {
          it.each([1])('sells %s', () => {
            const noise = () => {
            }
          })
        })
        export default class {}
        """,
    )
    assert listing(found) == [
        "function View",
        "function run",
        "method Shop.sell",
        "function plugin",
        "function plugin.helper",
        "method plugin.start",
        "method plugin.load",
        "method plugin.end",
        "test shop",
        "test sells %s",
        "class default",
    ]
    assert place(found, "View") == (5, 7, 7, 7, "Draws it.")
    assert place(found, "plugin.load") == (16, 16, 18, 20, "")
    assert found.imports == ("./x", "fs")


def test_typescript():
    found = read(
        "a.ts",
        """
        namespace Inner { export type Id = string }
        export interface Till { open(): void }
        export function pay(a: string): void
        export function pay(a: unknown) {}
        @Injectable()
        export class Shop {
          /** Sells. */
          @Log()
          sell(): void {
          }
          close = () => {}
        }
        enum Coin { Penny }
        """,
    )
    assert listing(found) == [
        "type Id",
        "interface Till",
        "method Till.open",
        "function pay",
        "function pay",
        "class Shop",
        "method Shop.sell",
        "method Shop.close",
        "enum Coin",
    ]
    assert place(found, "Shop")[:4] == (5, 6, 6, 12)
    assert place(found, "Shop.sell") == (7, 9, 9, 10, "Sells.")


SAMPLES = {
    "a.go": (
        """
        // Copyright 2020 Someone.

        // Package shop sells.
        package shop
        import (
            "net/http"
            x "a/b" // "no"
        )
        const (
            Low = iota
        )
        type Till interface { Open() }
        type Shop[T any] struct{}

        // Sell sells.
        func (s *Shop[T]) Sell(
            n int,
        ) error {
            return nil
        }
        """,
        "constant Low, interface Till, method Till.Open, struct Shop, method Shop.Sell",
        (15, 16, 18, 20, "Sell sells."),
        ("net/http", "a/b"),
    ),
    "a.rs": (
        """
        //! Package shop sells.
        use crate::till::{a, b};
        mod bag;
        struct Shop<T>(T);
        impl<T> Trade for &Shop<T> {
            /// Sell sells.
            #[inline]
            pub fn sell(&self) {
            }
        }
        macro_rules! pay { () => {} }
        mod tests { fn works() {} }
        """,
        "struct Shop, impl Shop, method Shop.sell, macro pay, module tests, function works",
        (6, 8, 8, 9, "Sell sells."),
        ("crate::till", "bag"),
    ),
    "A.java": (
        """
        /** Package shop sells. */
        package shop;
        import static a.B.*;
        class Shop {
          static final int MAX = 1;
          private int count;
          /**
           * Sell sells.
           * @param n how many
           */
          @Override
          public void sell(int n)
              throws Error {
          }
          enum Coin { PENNY; void flip() {} }
        }
        """,
        "class Shop, constant Shop.MAX, method Shop.sell, enum Shop.Coin, constant Shop.Coin.PENNY, "
        "method Shop.Coin.flip",
        (7, 12, 13, 14, "Sell sells."),
        ("a.B",),
    ),
    "a.kt": (
        """
        // Package shop sells.
        package shop
        import a.B
        class Shop {
          /** Sell sells. */
          @Test
          fun sell() {
          }
          companion object {
            const val MAX = 1
          }
        }
        interface Till
        fun String.shout() = this
        """,
        "class Shop, method Shop.sell, constant Shop.MAX, interface Till, function shout",
        (5, 7, 7, 8, "Sell sells."),
        ("a.B",),
    ),
    "a.c": (
        """
        /* Copyright 2020 Someone.
         *
         * Package shop sells. */
        #include "shop.h"
        #define MAX 3
        typedef struct { int n; } shop;
        int (*hook)(int);
        #ifdef SALE
        /* Sell sells. */
        static char *
        sell(int n)
        {
        }
        #endif
        """,
        "macro MAX, struct shop, variable hook, function sell",
        (9, 10, 12, 13, "Sell sells."),
        ("shop.h",),
    ),
    "a.h": (
        """
        // Package shop sells.
        #include <vector>
        namespace market {
        class MARKET_API Shop {
         public:
          ~Shop();
          bool operator()(int) const LOCKS_EXCLUDED(mu);
        };
        // Sell sells.
        template <class T>
        T& Shop<T>::sell(int n) {
        }
        }
        extern "C" { void pay(void); }
        TEST_F(ShopTest, Opens) {}
        """,
        "class Shop, method Shop.~Shop, method Shop.operator(), method Shop.sell, function pay, test ShopTest.Opens",
        (9, 10, 11, 12, "Sell sells."),
        ("vector",),
    ),
    "a.cs": (
        """
        // Package shop sells.
        using System.IO;
        namespace Market;
        class Shop
        {
            const int Max = 1;
            public int Count { get; set; }
        #if SALE
            /// <summary>
            /// Sell sells.
            /// </summary>
            [Obsolete]
            public void Sell()
            {
            }
        #endif
        }
        """,
        "class Shop, constant Shop.Max, variable Shop.Count, method Shop.Sell",
        (9, 13, 14, 15, "Sell sells."),
        ("System.IO",),
    ),
    "a.rb": (
        """
        # frozen_string_literal: true

        # Package shop sells.
        require_relative "till"
        module Market
          def self.open; end
          class Shop
            MAX = 1
            # Sell sells.
            private def sell(n)
              n
            end
          end
        end
        RSpec.describe Shop do
          it "opens" do
          end
        end
        """,
        "module Market, method Market.open, class Shop, constant Shop.MAX, method Shop.sell, test Shop, test opens",
        (9, 10, 10, 12, "Sell sells."),
        ("till",),
    ),
    "a.php": (
        r"""
        <?php
        // Package shop sells.
        namespace Market;
        use Market\Till;
        trait Shop {
            /** Sell sells. */
            #[Pure]
            public function sell() {
            }
        }
        if (true) { function pay() {} }
        """,
        "trait Shop, method Shop.sell, function pay",
        (6, 8, 8, 9, "Sell sells."),
        ("Market\\Till",),
    ),
    "a.swift": (
        """
        // Package shop sells.
        import Foundation
        struct Shop {
          init() {}
        }
        extension Shop {
        #if SALE
          /// Sell sells.
          @inlinable
          func sell() {
          }
        #endif
        }
        """,
        "struct Shop, method Shop.init, impl Shop, method Shop.sell",
        (8, 10, 10, 11, "Sell sells."),
        ("Foundation",),
    ),
    "shop": (
        """
        #!/usr/bin/env bash
        # Package shop sells.
        source ./till.sh
        export MAX=3
        if true; then
          # Sell sells.
          sell() {
            N=1
          }
        fi
        """,
        "constant MAX, function sell",
        (6, 7, 7, 9, "Sell sells."),
        ("./till.sh",),
    ),
}


@pytest.mark.parametrize("path", SAMPLES)
def test_other_languages(path):
    text, names, lines, imports = SAMPLES[path]
    found = read(path, text)
    assert ", ".join(listing(found)) == names
    assert place(found, next(d.name for d in found.definitions if d.name.lower().endswith("sell"))) == lines
    assert found.imports == imports
    assert found.doc == "Package shop sells."


def test_a_licence_is_neither_the_files_doc_nor_the_first_definitions():
    found = read("a.js", "// Copyright 2020 Someone\n//\n// Provided without warranty.\nfunction f() {}\n")
    assert (found.doc, place(found, "f")) == ("", (4, 4, 4, 4, ""))


@pytest.mark.parametrize(
    ("path", "first_line", "language"),
    [
        ("src/A.PY", "", "python"),
        ("x.d.ts", "", "typescript"),
        ("a/Gemfile", "", "ruby"),
        ("bin/tool", "#!/usr/bin/env -S python3.12 -u", "python"),
        ("a.rb", "#!/bin/sh", "ruby"),
        ("go", "", ""),
        ("a.py/notes", "", ""),
    ],
)
def test_language_of(path, first_line, language):
    assert language_of(path, first_line) == language


def test_a_header_is_cpp_only_when_it_looks_it():
    assert [outline("a.h", text).language for text in ("int f(void);\n", "class A {};\n")] == ["c", "cpp"]
