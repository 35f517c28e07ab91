"""Jinja's expression trees as closures. Building one takes microseconds, where compiling Python takes a millisecond."""

import operator
from collections.abc import Callable
from typing import Any

from jinja2 import Undefined, nodes
from jinja2.utils import Namespace as JinjaNamespace

from plait.diagnostics import did_you_mean, error
from plait.templating.evaluator.scope import BODY, NAMESPACE, SANDBOX, Scope
from plait.templating.guards import limits
from plait.templating.guards.sandbox import Absorbing
from plait.templating.syntax.parser import Syntax

Expression = Callable[[Scope], Any]
Arguments = Callable[[Scope], tuple[list[Any], dict[str, Any]]]
Assignment = Callable[[Scope, Any], None]
_SEQUENCES = (str, list, tuple)


def expression(syntax: Syntax, node: nodes.Node | None) -> Expression:
    """`node` is None for what a block's filter applies to."""
    built: Expression | None = syntax.built.get(id(node))
    if built is None:
        built = syntax.built[id(node)] = _build(syntax, node)
    return built


def _build(syntax: Syntax, node: nodes.Node | None) -> Expression:
    return operator.itemgetter(BODY) if node is None else _BUILDERS[type(node)](syntax, node)


def _constant(syntax: Syntax, node: nodes.Const) -> Expression:
    value = syntax.constant(node)
    return lambda scope: value


def _name(syntax: Syntax, node: nodes.Name) -> Expression:
    name = syntax.name(node.name)

    def load(scope: Scope) -> Any:
        if name in scope:
            return scope[name]
        try:
            return scope[NAMESPACE][name]
        except KeyError:
            sandbox = scope[SANDBOX]
            return sandbox.globals[name] if name in sandbox.globals else sandbox.undefined(name=name)

    return load


def _list(syntax: Syntax, node: nodes.List | nodes.Tuple) -> Expression:
    items = [_build(syntax, item) for item in node.items]
    if isinstance(node, nodes.Tuple):
        return lambda scope: tuple([item(scope) for item in items])
    return lambda scope: [item(scope) for item in items]


def _dict(syntax: Syntax, node: nodes.Dict) -> Expression:
    pairs = [(_build(syntax, pair.key), _build(syntax, pair.value)) for pair in node.items]
    return lambda scope: {key(scope): value(scope) for key, value in pairs}


def _attribute(syntax: Syntax, node: nodes.Getattr) -> Expression:
    owner, name = _build(syntax, node.node), syntax.name(node.attr)
    is_key = not hasattr(dict, name)
    local = plain_name(syntax, node.node)

    def read(scope: Scope) -> Any:
        subject = scope[local] if local in scope else owner(scope)
        if is_key and type(subject) is dict and name in subject:
            return subject[name]
        return scope[SANDBOX].getattr(subject, name)

    return read


def _item(syntax: Syntax, node: nodes.Getitem) -> Expression:
    owner, key = _build(syntax, node.node), _build(syntax, node.arg)
    if isinstance(node.arg, nodes.Slice):
        return lambda scope: owner(scope)[key(scope)]
    return lambda scope: scope[SANDBOX].getitem(owner(scope), key(scope))


def _slice(syntax: Syntax, node: nodes.Slice) -> Expression:
    bounds = [part and _build(syntax, part) for part in (node.start, node.stop, node.step)]
    return lambda scope: slice(*[bound and bound(scope) for bound in bounds])


def arguments(syntax: Syntax, node: nodes.Call | nodes.Filter | nodes.Test) -> Arguments:
    positional = [_build(syntax, argument) for argument in node.args]
    named = [(syntax.name(keyword.key), _build(syntax, keyword.value)) for keyword in node.kwargs]  # type: ignore[arg-type]
    starred = node.dyn_args and _build(syntax, node.dyn_args)
    double_starred = node.dyn_kwargs and _build(syntax, node.dyn_kwargs)
    names = [name for name, _ in named]
    twice = len(set(names)) < len(names) and max(names, key=names.count)

    def evaluate(scope: Scope) -> tuple[list[Any], dict[str, Any]]:
        if twice and scope[SANDBOX].undefined is not Absorbing:  # dbt parses such a model, and fails when it runs.
            raise error("template-syntax", f"The argument `{twice}` is given twice.")
        args = [argument(scope) for argument in positional] if positional else []
        if starred:
            args += starred(scope)
        kwargs = {name: value(scope) for name, value in named} if named else {}
        return args, dict(**kwargs, **double_starred(scope)) if double_starred else kwargs

    return evaluate


def _few_arguments(syntax: Syntax, node: nodes.Call) -> list[Expression] | None:
    """Most calls have these, and need no list or dict to be made."""
    if len(node.args) > 2 or node.kwargs or node.dyn_args or node.dyn_kwargs:
        return None
    return [_build(syntax, argument) for argument in node.args]


def _call(syntax: Syntax, node: nodes.Call) -> Expression:
    callee = _build(syntax, node.node)
    match _few_arguments(syntax, node):
        case []:
            return lambda scope: callee(scope)()
        case [only]:
            return lambda scope: callee(scope)(only(scope))
        case [first, second]:
            return lambda scope: callee(scope)(first(scope), second(scope))
    evaluate = arguments(syntax, node)

    def call(scope: Scope) -> Any:
        function = callee(scope)
        args, kwargs = evaluate(scope)
        return function(*args, **kwargs)

    return call


def _filter_or_test(syntax: Syntax, node: nodes.Filter | nodes.Test) -> Expression:
    kind = "filter" if isinstance(node, nodes.Filter) else "test"
    table = operator.attrgetter(f"ready_{kind}s")
    name, subject, evaluate = syntax.name(node.name), _build(syntax, node.node), arguments(syntax, node)
    is_bare = not (node.args or node.kwargs or node.dyn_args or node.dyn_kwargs)

    def apply(scope: Scope) -> Any:
        known = table(scope[SANDBOX])
        if name not in known:
            raise error("template-error", f"Jinja has no {kind} called `{name}`.", hint=did_you_mean(name, known))
        value = subject(scope)
        if is_bare:
            return known[name](value)
        args, kwargs = evaluate(scope)
        return known[name](value, *args, **kwargs)

    return apply


def _conditional(syntax: Syntax, node: nodes.CondExpr) -> Expression:
    test, chosen = _build(syntax, node.test), _build(syntax, node.expr1)
    if node.expr2 is None:
        # Jinja's plain Undefined, not `Missing`: printing nothing is what the author asked for.
        nothing = Undefined("an inline `if` was false and has no `else`")
        return lambda scope: chosen(scope) if test(scope) else nothing
    other = _build(syntax, node.expr2)
    return lambda scope: chosen(scope) if test(scope) else other(scope)


def _concat(syntax: Syntax, node: nodes.Concat) -> Expression:
    parts = [_build(syntax, part) for part in node.nodes]
    return lambda scope: join([str(part(scope)) for part in parts])


def join(pieces: list[str]) -> str:
    if sum(map(len, pieces)) > limits.MAX_SIZE:
        raise limits.too_large()
    return "".join(pieces)


def _add(left: Any, right: Any) -> Any:
    total = left + right
    if isinstance(total, _SEQUENCES) and len(total) > limits.MAX_SIZE:
        raise limits.too_large()
    return total


def _multiply(left: Any, right: Any) -> Any:
    for sequence, times in ((left, right), (right, left)):
        if isinstance(times, int):
            if isinstance(sequence, _SEQUENCES) and len(sequence) * times > limits.MAX_SIZE:
                raise limits.too_large()
            if times.bit_length() > limits.MAX_EXPONENT:
                raise limits.too_large()
    return left * right


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and (base.bit_length() - 1) * exponent > limits.MAX_EXPONENT:
        raise limits.too_large()
    return base**exponent


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": _add,
    "-": operator.sub,
    "*": _multiply,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": _power,
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gteq": operator.ge,
    "lt": operator.lt,
    "lteq": operator.le,
    "in": lambda item, container: item in container,
    "notin": lambda item, container: item not in container,
}
_UNARY_OPERATORS: dict[str, Callable[[Any], Any]] = {"not": operator.not_, "-": operator.neg, "+": operator.pos}


def _binary(syntax: Syntax, node: nodes.BinExpr) -> Expression:
    left, right = _build(syntax, node.left), _build(syntax, node.right)
    if node.operator == "and":
        return lambda scope: left(scope) and right(scope)
    if node.operator == "or":
        return lambda scope: left(scope) or right(scope)
    combine = _OPERATORS[node.operator]
    return lambda scope: combine(left(scope), right(scope))


def _unary(syntax: Syntax, node: nodes.UnaryExpr) -> Expression:
    apply, operand = _UNARY_OPERATORS[node.operator], _build(syntax, node.node)
    return lambda scope: apply(operand(scope))


def _comparison(syntax: Syntax, node: nodes.Compare) -> Expression:
    first = _build(syntax, node.expr)
    links = [(_OPERATORS[operand.op], _build(syntax, operand.expr)) for operand in node.ops]
    if len(links) == 1:
        [(check, second)] = links
        if check is operator.eq:
            if isinstance(last := node.ops[0].expr, nodes.Const):
                value = syntax.constant(last)
                return lambda scope: first(scope) == value
            local = plain_name(syntax, last)
            return lambda scope: first(scope) == (scope[local] if local in scope else second(scope))
        return lambda scope: check(first(scope), second(scope))

    def compare(scope: Scope) -> Any:
        left, verdict = first(scope), True
        for holds, operand in links:
            right = operand(scope)
            verdict = holds(left, right)
            if not verdict:
                break
            left = right
        return verdict

    return compare


def plain_name(syntax: Syntax, node: nodes.Node) -> str:
    """A lone name, which can be read from a scope or assigned with no call. Empty for any other node."""
    return syntax.name(node.name) if isinstance(node, nodes.Name) else ""


def assignment(syntax: Syntax, target: nodes.Node) -> Assignment:
    if isinstance(target, nodes.Tuple):
        parts = [assignment(syntax, item) for item in target.items]

        def unpack(scope: Scope, value: Any) -> None:
            values = list(value)
            if len(values) != len(parts):
                hint = "To loop over a dict's keys and values, add `.items()`." if isinstance(value, str) else ""
                raise error("template-error", f"Cannot unpack {len(values)} values into {len(parts)} names.", hint=hint)
            for part, item in zip(parts, values, strict=True):
                part(scope, item)

        return unpack
    assert isinstance(target, nodes.Name | nodes.NSRef)
    name = syntax.name(target.name)
    if isinstance(target, nodes.Name):
        return lambda scope, value: scope.__setitem__(name, value)
    attribute = syntax.name(target.attr)

    def set_attribute(scope: Scope, value: Any) -> None:
        if not isinstance(scope.get(name), JinjaNamespace):
            hint = f"Create it with `{{% set {name} = namespace() %}}`, or change a dict with `{name}.update(...)`."
            raise error("template-error", f"`{name}` is not a namespace, so its attributes cannot be set.", hint=hint)
        scope[name][attribute] = value

    return set_attribute


_BUILDERS: dict[type, Callable[[Syntax, Any], Expression]] = {
    nodes.Const: _constant,
    nodes.Name: _name,
    nodes.List: _list,
    nodes.Tuple: _list,
    nodes.Dict: _dict,
    nodes.Getattr: _attribute,
    nodes.Getitem: _item,
    nodes.Slice: _slice,
    nodes.Call: _call,
    nodes.Filter: _filter_or_test,
    nodes.Test: _filter_or_test,
    nodes.CondExpr: _conditional,
    nodes.Concat: _concat,
    nodes.Compare: _comparison,
    **dict.fromkeys(nodes.BinExpr.__subclasses__(), _binary),
    **dict.fromkeys(nodes.UnaryExpr.__subclasses__(), _unary),
}
