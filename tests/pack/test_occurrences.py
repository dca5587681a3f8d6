"""A list of the places of a task's word is complete, or says that it is not."""

from agentpack_git.api.packs import pack

AUTH = "\n\n".join(f"class {name}:\n    def token(self):\n        return 1\n" for name in ("AuthConfig", "Lexer"))


def caller(kind, number):
    return f"from auth import {kind}\n\n\ndef use_{number}():\n    return {kind}().token()\n"


def listing(made):
    return made.text.partition("## Where the task's words occur\n")[2].partition("\n\n")[0]


def test_identifiers_and_messages_are_listed_and_english_is_not(shop):
    shop.commit("Add", {"notes.md": "Call tax_rate first.\nThe weather is cloudy.\n"})
    task = "cloudy: tax_rate and parcel_volume fail\nValueError: sorry, this coupon has run out since 2020\n"
    text = listing(pack(task, cwd=shop.root))
    assert "`tax_rate`, every line: shop/invoice.py: 3-3, 323-323; shop/tax.py: 4-4; notes.md: 1-1\n" in text
    assert "`this coupon has run out`, every line: shop/invoice.py: 319-319\n" in text
    assert text.endswith("Nowhere: `parcel_volume`") and "cloudy" not in text


def test_too_many_places_are_counted(repo):
    repo.commit("Add", {"steps.py": "".join(f"def step_{n}():\n    return next_step({n})\n\n\n" for n in range(70))})
    assert "Too many to list (`find` gives them): `next_step` (70 lines)" in pack("fix next_step", cwd=repo.root).text


def test_a_rename_points_at_every_use_and_at_no_namesake(repo):
    files = {f"app/use_{n}.py": caller("AuthConfig" if n < 33 else "Lexer", n) for n in range(40)}
    repo.commit("Add", files | {"auth.py": AUTH})
    made = pack("Rename `AuthConfig.token` and update all callers", cwd=repo.root)
    assert "`AuthConfig.token`, every line that defines or uses it: " in made.text
    listed = {one.path for one in made.record.pointers if (one.start, one.end) == (5, 5)}
    assert listed == {f"app/use_{n}.py" for n in range(33)}

    tight = pack("Rename `AuthConfig.token` and update all callers", budget=600, cwd=repo.root)
    assert listing(tight) == "- Too many to list (`find` gives them): `AuthConfig.token` (34 lines)"


def test_the_words_of_links_literals_and_phrases_are_no_identifiers(shop):
    task = "tax_rate is wrong\nSee https://example.com/docs/UserGuide.html: `true` is worse than `Coupon was bad`.\n"
    assert listing(pack(task, cwd=shop.root)).split("`")[1::2] == ["tax_rate", "Coupon was bad"]


def test_a_commit_prefix_is_no_identifier(shop):
    assert listing(pack("feat(tax): round tax_rate", cwd=shop.root)).split("`")[1::2] == ["tax_rate"]


def test_only_a_task_that_visits_every_use_gets_a_long_list(repo):
    repo.commit("Add", {"herd.py": "".join(f"def walk_{n}():\n    return herd_size + {n}\n\n\n" for n in range(40))})
    assert "Too many" in listing(pack("herd_size references the old herd", cwd=repo.root))
    assert "every line" in listing(pack("update all references to herd_size", cwd=repo.root))
