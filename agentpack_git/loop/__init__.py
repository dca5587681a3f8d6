"""The guarded loop. The runner writes the code; this package proves it, stops it and takes it back.

    starting ─▶ driver ─▶ pack, snapshot, runner, snapshot, checks ─▶ journal ─▶ stopping, documents

`journal` is what everything else reads: `rollback` to take iterations back, `finish` and `push` to list blockers.
"""
