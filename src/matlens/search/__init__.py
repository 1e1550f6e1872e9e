"""The descriptor search: screening, l0 and the strategies built on them."""
