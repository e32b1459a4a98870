"""The answers of `shape` and `params`. Only `tables` needs Rich."""
