"""The functions of NumPy, SciPy, PyTorch, JAX and TensorFlow, in the plain formula language."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from calibrant.errors import InputError
from calibrant.losses.formulas import UNARY_FUNCTIONS, suggestion

LIBRARIES = {
    *("np", "numpy", "math", "scipy", "special", "torch", "F", "nn", "functional"),
    *("jnp", "jax", "lax", "tf", "tensorflow", "keras", "K", "ops", "optax"),
}


class Target(NamedTuple):
    """What a library's loss was given as the label, and the `code` that it takes for negatives."""

    formula: str
    code: int


class _Function(NamedTuple):
    """Each parameter is its names in the libraries, joined by |, and perhaps =default.

    One that starts with * can be given only by its name.
    """

    parameters: Sequence[str]
    template: str


_X = "x|input|features"
_LOW = "min|a_min|min_val|min_value|clip_value_min"
_HIGH = "max|a_max|max_val|max_value|clip_value_max"
_TWO = f"{_X}|x1 other|y|x2"
_CROSS_ENTROPY = "({1}*softplus(-{0}) + (1 - {1})*softplus({0}))"
_LABELS_FIRST = _CROSS_ENTROPY.format("{1}", "{0}")
_HUBER = "where(abs({0} - {1}) < {2}, ({0} - {1})**2/2, {2}*(abs({0} - {1}) - {2}/2))"
_SPELLED = {
    **{name: (_X, f"{name}({{0}})") for name in UNARY_FUNCTIONS},
    "ln": (_X, "log({0})"),
    "arctan": (_X, "atan({0})"),
    "expit logistic": (_X, "sigmoid({0})"),
    "absolute fabs": (_X, "abs({0})"),
    "sgn": (_X, "sign({0})"),
    "softplus": (f"{_X} beta=1", "softplus({1}*{0})/{1}"),
    "logsigmoid log_sigmoid log_expit": (_X, "-softplus(-{0})"),
    "logit": (_X, "log({0}/(1 - {0}))"),
    "ndtr Phi": (_X, "erfc(-{0}/sqrt(2))/2"),
    "log_ndtr": (_X, "log(erfc(-{0}/sqrt(2))/2)"),
    "asinh arcsinh": (_X, "log({0} + sqrt({0}**2 + 1))"),
    "square": (_X, "{0}**2"),
    "rsqrt": (_X, "1/sqrt({0})"),
    "reciprocal": (_X, "1/{0}"),
    "exp2": (_X, "2**{0}"),
    "negative neg": (_X, "-{0}"),
    "softsign soft_sign": (_X, "{0}/(1 + abs({0}))"),
    "silu swish": (_X, "{0}*sigmoid({0})"),
    "elu": (f"{_X} alpha=1", "where({0} > 0, {0}, {1}*expm1({0}))"),
    # The libraries disagree on the default slope, so it must be given.
    "leaky_relu": (f"{_X} negative_slope|alpha", "max({0}, 0) + {1}*min({0}, 0)"),
    "hardtanh hard_tanh": (f"{_X} {_LOW}=-1 {_HIGH}=1", "clip({0}, {1}, {2})"),
    "clip clamp clip_by_value": (f"{_X}|a|t {_LOW}=None {_HIGH}=None", "clip({0}, {1}, {2})"),
    "max maximum fmax clamp_min": (f"{_TWO}|min", "max({0}, {1})"),
    "min minimum fmin clamp_max": (f"{_TWO}|max", "min({0}, {1})"),
    "pow power float_power": (f"{_TWO}|exponent", "{0}**{1}"),
    "add": (_TWO, "{0} + {1}"),
    "subtract sub": (_TWO, "{0} - {1}"),
    "multiply mul": (_TWO, "{0}*{1}"),
    "divide div true_divide": (_TWO, "{0}/{1}"),
    "logaddexp": (_TWO, "log(exp({0}) + exp({1}))"),
    "hypot": (_TWO, "sqrt({0}**2 + {1}**2)"),
    "xlogy": (_TWO, "{0}*log({1})"),
    "less lt": (_TWO, "{0} < {1}"),
    "less_equal le": (_TWO, "{0} <= {1}"),
    "greater gt": (_TWO, "{0} > {1}"),
    "greater_equal ge": (_TWO, "{0} >= {1}"),
    "equal eq": (_TWO, "{0} == {1}"),
    "not_equal ne": (_TWO, "{0} != {1}"),
    "logical_and bitwise_and": (_TWO, "{0} and {1}"),
    "logical_or bitwise_or": (_TWO, "{0} or {1}"),
    "logical_not invert": (_X, "not {0}"),
    "heaviside": (f"{_X} values", "where({0} == 0, {1}, {0} > 0)"),
    "where": (f"condition {_TWO}", "where({0}, {1}, {2})"),
    "ones_like": (_X, "1"),
    "zeros_like": (_X, "0"),
    "binary_cross_entropy": (
        "input target weight=1",
        "-{2}*({1}*log({0}) + (1 - {1})*log(1 - {0}))",
    ),
    "binary_cross_entropy_with_logits": (
        "input target weight=1 *pos_weight=1",
        "{2}*({3}*{1}*softplus(-{0}) + (1 - {1})*softplus({0}))",
    ),
    "sigmoid_binary_cross_entropy": ("logits labels", _CROSS_ENTROPY),
    "sigmoid_cross_entropy_with_logits": ("labels logits", _LABELS_FIRST),
    "weighted_cross_entropy_with_logits": (
        "labels logits pos_weight",
        "{2}*{0}*softplus(-{1}) + (1 - {0})*softplus({1})",
    ),
    "binary_crossentropy": (
        "target|y_true output|y_pred from_logits=0",
        "where({2} > 0, " + _LABELS_FIRST + ", -{0}*log({1}) - (1 - {0})*log(1 - {1}))",
    ),
    "soft_margin_loss": ("input target", "softplus(-{1}*{0})"),
    "mse_loss": ("input target", "({0} - {1})**2"),
    "l1_loss": ("input target", "abs({0} - {1})"),
    "smooth_l1_loss": ("input target *beta=1", f"{_HUBER}/{{2}}"),
    "huber_loss": ("input target *delta=1", _HUBER),
    "sparse_plus": (_X, "where({0} <= -1, 0, where({0} < 1, ({0} + 1)**2/4, {0}))"),
    "float double tensor constant array positive": (_X, "{0}"),
}
FUNCTIONS = {
    name: _Function(parameters.split(), template)
    for names, (parameters, template) in _SPELLED.items()
    for name in names.split()
}
# Arguments that say how rows are stored or averaged.
UNREAD_KEYWORDS = {
    *("reduction", "reduce", "size_average", "axis", "dim", "keepdim", "keepdims"),
    *("dtype", "name", "inplace"),
}
_GRADIENT_STOPS = ("detach", "stop_gradient")


def spell_call(name: str, given: Sequence[str], named: Mapping[str, str]) -> str:
    """The call as a plain formula. Each argument is a name, a number or in brackets."""
    if name in _GRADIENT_STOPS:
        raise InputError(
            f"With {name}, training follows another gradient than that of the formula, so what is "
            "proved of the formula would not hold for the model."
        )
    if name not in FUNCTIONS:
        close = suggestion(name, list(UNARY_FUNCTIONS)) or suggestion(name, list(FUNCTIONS))
        raise InputError(
            f"Unknown function {name!r}.{close} The manual's page on "
            "writing a loss lists the functions."
        )
    if name in ("max", "min") and len(given) > 2 and not named:
        return f"{name}({', '.join(given)})"
    function = FUNCTIONS[name]
    values = _arguments(name, function.parameters, given, named)
    if function.template.startswith("clip") and "None" in values:
        x, low, high = values
        return x if low == high else f"max({x}, {low})" if high == "None" else f"min({x}, {high})"
    return function.template.format(*values)


def target_of(name: str, given: Sequence[str], named: Mapping[str, str]) -> Target | None:
    """None unless the function is a loss that fixes the labels."""
    if not name.endswith(("entropy", "entropy_with_logits", "soft_margin_loss")):
        return None
    parameters = FUNCTIONS[name].parameters
    place = next(at for at, each in enumerate(parameters) if each.startswith(("target", "labels")))
    return Target(_arguments(name, parameters, given, named)[place], 0 if "entropy" in name else -1)


def _arguments(
    name: str, parameters: Sequence[str], given: Sequence[str], named: Mapping[str, str]
) -> list[str]:
    values, left = [], dict(named)
    for place, parameter in enumerate(parameters):
        names, _, default = parameter.lstrip("*").partition("=")
        if place < len(given):
            values.append(given[place])
        elif key := next((key for key in names.split("|") if key in left), None):
            values.append(left.pop(key))
        elif default:
            values.append(default if default == "None" else f"({default})")
    if left:
        raise InputError(f"Cannot read the argument {next(iter(left))} of {name}.")
    most = sum(not parameter.startswith("*") for parameter in parameters)
    if len(values) < len(parameters) or len(given) > most:
        wanted = f"{most} argument{'s' * (most > 1)}"
        raise InputError(f"{name} takes {wanted}; got {len(given) + len(named)}.")
    return values
