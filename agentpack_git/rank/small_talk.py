"""Words that say nothing of code. The prompt hook looks at these before it loads anything else."""

FILLER_WORDS = """
    a about above after again also am an and any are as at be because been before being below between both but by can
    cannot could did didn do does doesn doing don during each even few for from further had has have having he her here
    hi him his how however i if in instead into is isn it its itself just let like ll may maybe me might more most much
    must my no nor not now of on once one only or other our out over own please quite rather re really same seem seems
    she should since so some still such than thank thanks that the their them then there these they think this those
    though through to too under until up us ve very via was wasn we well were what when where whether which while who
    why will with within without won would you your fix fixes feat chore bug issue make use using want need
"""
TALK_WORDS = """
    yes yeah yep yup sure ok okay nope thx ty cheers hello hey bye sorry oops hmm lol wow morning night great good nice
    cool fine perfect awesome excellent amazing right correct wrong agreed exactly lgtm looks sounds makes sense works
    worked working job work done go ahead continue proceed resume keep going carry next stop wait hold cancel abort
    never mind nevermind try retry redo undo revert commit push pull merge rebase amend stage ship pr open create branch
    main master message change changes everything anything something nothing all rest first second third last option
    step plan approved run rerun test tests explain summarize summarise mean tell say said see got get understand know
    help lot today way thing things back start finish finished apply implement remaining ready left happened approach
    different another double check verify look time day call take break later tomorrow idea write
"""
_WORDS = frozenset(f"{FILLER_WORDS} {TALK_WORDS} s t d m y n".split())


def is_small_talk(prompt: str) -> bool:
    """Whether a prompt is plainly no task: nothing but these words."""
    return all(word.strip(",.!?:;") in _WORDS for word in prompt.replace("'", " ").lower().split())
