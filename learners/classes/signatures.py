"""Gives a method of a user's class what it names."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeAlias

# Gives an argument afresh at each call, so that nothing which the class does to it has any effect.
Getter: TypeAlias = Callable[[], object]
# What `update` may name besides its form, in the order of a program's inputs.
UPDATE_EXTRAS = ("opponents", "q_values", "reach", "own_reach", "step")
# With any other default, a parameter by such a name is a number of the class's own, as a step size is.
_NEUTRAL_DEFAULTS = {"step": (None, 0), "reach": (None, 0, 1), "own_reach": (None, 0, 1)}
_PACKED = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class ProtocolError(Exception):
    """A user's class does not keep to the protocol. The message needs no traceback."""


class Call:
    """A method, with the names of the arguments that it `wants`.

    It gets those of the `extras` that it names. Its other parameters are one of the `forms`: a selection from it by
    name, or the whole of it in order under any names. Unless it is `in_tree`, `q_values` is a name for the payoffs.
    """

    def __init__(
        self, method: Callable[..., object], forms: Sequence[Sequence[str]], extras: Sequence[str], *,
        in_tree: bool = False,
    ) -> None:  # fmt: skip
        listed = list(inspect.signature(method).parameters.values())
        named = [each for each in listed if each.kind not in _PACKED]
        extras = [name for name in extras if name not in map(_own_name, named)]
        others = [each for each in named if each.name not in extras]
        sources = {each.name: each.name for each in named if each.name in extras}
        takes_any = any(each.kind is each.VAR_POSITIONAL for each in listed)
        matched = _matched(others, forms, takes_any)
        if matched is None and "q_values" in sources:  # They take the place of the payoffs.
            matched = _matched(others, [form[:-1] for form in forms if form[-1] == "payoffs"], takes_any)
        if matched is None:
            usual = " or ".join(f"({', '.join(form)})" for form in forms)
            name = getattr(method, "__name__", "the method")
            sampled = name == "update" and any(each.name == "reward" for each in named)
            hint = ". To learn from sampled play, call it observe" * sampled
            raise ProtocolError(
                f"{name} must take {usual}, and may also name {', '.join(extras[:-1])} and {extras[-1]}{hint}"
            )
        if "q_values" in sources and not in_tree and "payoffs" not in (*matched[0].values(), *matched[1]):
            sources["q_values"] = "payoffs"
        sources |= matched[0]
        self._method, self._positional = method, list[str]()
        for each in named:
            if each.name not in sources or each.kind is each.KEYWORD_ONLY:
                break
            self._positional.append(sources.pop(each.name))
        self._positional += matched[1]
        self._keywords = sources
        self.wants = {*self._positional, *sources.values()}

    def __call__(self, given: Mapping[str, object], method: Callable[..., object] | None = None) -> None:
        """`method` is that of another object of the class."""
        keywords = {name: given[source] for name, source in self._keywords.items()}
        (method or self._method)(*[given[source] for source in self._positional], **keywords)

    def with_values(self, given: Mapping[str, object]) -> Callable[[], object]:
        """A call that can be made again and again, with arguments that cannot be changed."""
        keywords = {name: given[source] for name, source in self._keywords.items()}
        return partial(self._method, *[given[source] for source in self._positional], **keywords)

    def with_getters(self, getters: Mapping[str, Getter]) -> Callable[[], object]:
        """Likewise, with arguments that are worked out each time. The usual signatures are spared any packing."""
        method, keywords = self._method, {name: getters[source] for name, source in self._keywords.items()}
        positional = [getters[source] for source in self._positional]
        match positional, len(keywords):
            case [only], 0:
                return lambda: method(only())
            case [first, second], 0:
                return lambda: method(first(), second())
        return lambda: method(*[get() for get in positional], **{name: get() for name, get in keywords.items()})


def _own_name(parameter: inspect.Parameter) -> str | None:
    neutral = _NEUTRAL_DEFAULTS.get(parameter.name)
    return parameter.name if neutral and parameter.default not in (parameter.empty, *neutral) else None


def _matched(
    parameters: Sequence[inspect.Parameter], forms: Sequence[Sequence[str]], takes_any: bool
) -> tuple[dict[str, str], Sequence[str]] | None:
    """What each parameter is given, and what is left for `*args`."""
    names = [each.name for each in parameters]
    required = {each.name for each in parameters if each.default is each.empty}
    positional = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
    for form in forms:
        if (set(names) <= set(form) and not takes_any) or required == set(form):
            return {name: name for name in names if name in form}, ()
    for form in forms:
        if required <= set(positional[: len(form)]) and (takes_any or len(form) <= len(positional)):
            return dict(zip(positional, form, strict=False)), form[len(positional) :]
    return None
