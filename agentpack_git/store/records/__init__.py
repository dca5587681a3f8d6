"""The stored types. Each carries its format version in `v`; `codec` turns them into JSON and back."""
