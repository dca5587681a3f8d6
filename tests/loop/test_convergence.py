import doctest
from concurrent.futures import ThreadPoolExecutor

import agentpack_git
from agentpack_git.loop import convergence
from agentpack_git.loop.convergence import IterationBudget, OscillationDetector


def test_the_examples_hold():
    assert doctest.testmod(convergence) == (0, 4)


def test_the_detector_remembers_six_states_and_no_repeat():
    detector = OscillationDetector()
    assert [detector.check_and_record(state) for state in "ABCDEFAGAC"] == [*[True] * 6, False, True, True, False]
    assert detector.history() == tuple("CDEFGA")


def test_the_defaults_are_public_and_a_budget_can_have_another_limit():
    assert (agentpack_git.HISTORY_DEPTH, agentpack_git.DEFAULT_MAX_ITERATIONS) == (6, 20)
    budget = agentpack_git.IterationBudget.with_max(2)
    assert [budget.try_consume("task") for _ in range(3)] == [True, True, False]


def test_tasks_are_apart():
    detector, budget = OscillationDetector(), IterationBudget(1)
    for task in "ab":
        assert detector.check_and_record(task, "tree")
        assert budget.try_consume(task)
    detector.reset("a")
    budget.reset("a")
    assert [detector.check_and_record(task, "tree") for task in "ab"] == [True, False]
    assert [budget.try_consume(task) for task in "ab"] == [True, False]


def test_the_budget_is_exact_across_threads_and_a_refund_makes_no_slot():
    budget = IterationBudget()
    budget.refund()
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda _: budget.try_consume(), range(200))) == 20
    budget.refund()
    assert (budget.used(), budget.remaining()) == (19, 1)
