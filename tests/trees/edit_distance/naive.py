"""The definition of the distance, and trees of every shape as `(label, *children)`."""

from functools import cache


def compute_naive_distance(a, b, insert=lambda y: 1, delete=lambda x: 1, rename=lambda x, y: 1):
    @cache
    def forest_distance(f, g):
        choices = []
        if f:
            choices.append(delete(f[-1][0]) + forest_distance(f[:-1] + f[-1][1:], g))
        if g:
            choices.append(insert(g[-1][0]) + forest_distance(f, g[:-1] + g[-1][1:]))
        if f and g:
            x, y = f[-1][0], g[-1][0]
            inside, before = forest_distance(f[-1][1:], g[-1][1:]), forest_distance(f[:-1], g[:-1])
            choices.append((0 if x == y else rename(x, y)) + inside + before)
        return min(choices, default=0)

    return forest_distance((a,), (b,))


SHAPES = ("random", "flat", "chain", "left", "right", "zigzag", "balanced")


def generate_tree(rng, size, shape=None, letters="abc"):
    shape = shape or rng.choice(SHAPES)
    nodes = [[rng.choice(letters)] for _ in range(size)]
    for index in range(1, size):
        spine = (index - 1) // 2 * 2
        parent = nodes[
            {
                "random": rng.randrange(index),
                "flat": 0,
                "chain": index - 1,
                "balanced": (index - 1) // 2,
            }.get(shape, spine)
        ]
        in_front = shape == "left" or (shape == "zigzag" and spine % 4)
        position = (
            rng.randint(1, len(parent)) if shape == "random" else 1 if in_front else len(parent)
        )
        parent.insert(position, nodes[index])
    return _to_tuples(nodes)


def _to_tuples(nodes):
    """`nodes` are lists, each before its descendants."""
    converted = {}
    for node in reversed(nodes):
        converted[id(node)] = (node[0], *(converted[id(child)] for child in node[1:]))
    return converted[id(nodes[0])]


def _to_lists(tree):
    nodes = [list(tree)]
    for node in nodes:
        node[1:] = [list(child) for child in node[1:]]
        nodes += node[1:]
    return nodes


def apply_random_edits(rng, tree, edits, letters="abc"):
    for _ in range(edits):
        nodes = _to_lists(tree)
        node, edit = rng.choice(nodes), rng.choice(["rename", "delete", "insert"])
        start = rng.randint(1, len(node))
        if edit == "insert":
            end = rng.randint(start, len(node))
            nodes.insert(next(i for i, n in enumerate(nodes) if n is node) + 1, new := [])
            new += [rng.choice(letters), *node[start:end]]
            node[start:end] = [new]
        elif edit == "delete" and start < len(node):
            node[start : start + 1] = node[start][1:]
        else:
            node[0] = rng.choice(letters)
        tree = _to_tuples(nodes)
    return tree


def generate_costs(rng, letters="abc"):
    """Costs that need not be symmetric, positive, or obey the triangle inequality."""
    values = rng.choice([[0, 0.1, 0.5, 1, 3], [0.3, 0.7, 1, 1.1], [1, 2, 9]])
    insert, delete = ({x: rng.choice(values) for x in letters} for _ in range(2))
    rename = {x: {y: rng.choice(values) for y in letters} for x in letters}
    functions = {"insert": insert.get, "delete": delete.get, "rename": lambda x, y: rename[x][y]}
    return {"insert": insert, "delete": delete, "rename": rename}, functions
