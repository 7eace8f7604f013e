"""Definitions of any size. Each gives the files by path, with the main one first."""

Files = dict[str, str]


def each(count: int, template: str, separator: str = "") -> str:
    """Repeats the template, with its number in place of # and the next number in place of @."""
    return separator.join(
        template.replace("#", str(n)).replace("@", str(n + 1)) for n in range(count)
    )


def native(text: str) -> Files:
    return {"main.yaml": text}


def on_go(statements: str, more: str = "") -> Files:
    return native(f'context: {{x: 0, y: 0}}\non: {{go: {{do: "{statements}"}}}}\n{more}')


def scxml(body: str) -> Files:
    return {"main.scxml": f"<scxml xmlns='http://www.w3.org/2005/07/scxml'>{body}</scxml>"}


def tree(node: str, others: str = "") -> Files:
    main = f"<BehaviorTree ID='Main'>{node}</BehaviorTree>"
    return {"main.xml": f"<root main_tree_to_execute='Main'>{main}{others}</root>"}


def nested(opening: str, middle: str, closing: str, depth: int) -> str:
    return each(depth, opening) + middle + closing * depth


def nested_states(depth: int, name: str = "s") -> str:
    return nested(f"{{initial: {name}, states: {{{name}: ", "{}", "}}", depth)


def padded(size: int) -> str:
    """A definition of exactly this many bytes."""
    return "context: {}\n#".ljust(size, "x")
