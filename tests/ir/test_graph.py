from tracedb.ir.graph import fingerprint, sources_first


def test_a_shared_node_comes_once_and_before_its_users():
    assert sources_first(3, {3: [1, 2], 2: [0], 1: [0], 0: []}.get) == [0, 1, 2, 3]


def test_depth_is_no_limit():
    assert len(sources_first(50_000, lambda node: [node - 1] if node else [])) == 50_001


def test_a_fingerprint_depends_on_structure_and_not_on_numbers():
    def of(root, graph):
        return fingerprint(root, lambda node: graph[node][1], lambda node: graph[node][0])

    a_minus_b = of(2, {0: ("a", []), 1: ("b", []), 2: ("SUB", [0, 1])})
    assert a_minus_b == of(5, {9: ("a", []), 7: ("b", []), 5: ("SUB", [9, 7])})
    assert a_minus_b != of(2, {0: ("a", []), 1: ("b", []), 2: ("SUB", [1, 0])})
