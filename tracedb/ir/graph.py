"""Walking and fingerprinting graphs. They can be thousands of nodes deep, so nothing here recurses."""

from collections.abc import Callable, Sequence


def sources_first(root: int, sources: Callable[[int], Sequence[int]]) -> list[int]:
    """Every node under the root once, each after its sources. The root comes last."""
    order: list[int] = []
    seen = {root}
    stack = [(root, iter(sources(root)))]
    while stack:
        node, unvisited = stack[-1]
        for source in unvisited:
            if source not in seen:
                seen.add(source)
                stack.append((source, iter(sources(source))))
                break
        else:
            order.append(node)
            stack.pop()
    return order


def fingerprint(root: int, sources: Callable[[int], Sequence[int]], describe: Callable[[int], str]) -> str:
    """A hash of a graph's structure and of its nodes' descriptions. Node numbers play no part."""
    import hashlib  # it loads OpenSSL, which walking a graph should not wait for

    hashes: dict[int, bytes] = {}
    for node in sources_first(root, sources):
        parts = [describe(node).encode(errors="backslashreplace"), b"\0", *(hashes[s] for s in sources(node))]
        hashes[node] = hashlib.blake2b(b"".join(parts), digest_size=16).digest()
    return hashes[root].hex()
