"""The agents' hooks. `events` reads what an agent sends, and `dispatch` hands it to the module of its hook.

Most events get no answer, and an agent waits for each. So those modules import what is slow to load only once they
know that they may have something to say. `reminder` and `refusal` are loaded only then.
"""
