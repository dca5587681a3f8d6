"""The transcripts that the agents keep of their conversations, read into one form.

A transcript is only ever read. Its text is masked where it is shown, and none of it is stored by us.
"""
