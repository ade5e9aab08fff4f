"""Hashes that are the same on every machine and in every process."""

import json

import xxhash


def digest(*parts: object) -> str:
    """Return 32 hexadecimal digits for values that JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, sort_keys=True).encode())


def rank(*parts: str | int) -> int:
    """Return a 64-bit number to shuffle by: an item's place owes nothing to the other items."""
    return xxhash.xxh3_64_intdigest("\0".join(map(str, parts)).encode())
