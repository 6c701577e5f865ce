"""Mathematical notation, in LaTeX or typed plainly, as Python's syntax."""

import re
import unicodedata
from collections.abc import Container

from calibrant.errors import InputError
from calibrant.losses.formulas import MAX_DEPTH, too_deep
from calibrant.losses.reading.functions import FUNCTIONS

_GREEK = {
    chr(code): unicodedata.name(chr(code)).split()[-1].lower().replace("lamda", "lambda")
    for code in range(ord("α"), ord("ω") + 1)
} | {"ϵ": "epsilon", "ϕ": "phi", "Φ": "Phi", "ℓ": "ell"}
_SYMBOLS = str.maketrans(
    {letter: f"\\{name} " for letter, name in _GREEK.items()}
    | {"−": "-", "×": "*", "·": "*", "⋅": "*", "≤": "<=", "≥": ">=", "≠": "!=", "√": "\\sqrt "}
    | {"²": "^2 ", "³": "^3 ", "₊": "_+", "ŷ": "y_{hat}"}
)
_LETTERING = r"\\(?:text\w*|mbox|math[a-z]+|operatorname\*?|boldsymbol|bm|vec)"
_REWRITES = [
    (r"\\\\", r" \\row "),
    (r"\$|\\[()\[\]]|\\[,;:! ]|\\(q?quad|displaystyle|left|right|[bB]igg?[lr]?)(?![A-Za-z])", " "),
    (r"\\math(bbm?|bf|ds) *\{? *[1I] *\}?", r"\\indicator "),
    (rf"{_LETTERING} *\{{ *([A-Za-z]{{2,}}) *\}}", r" \\\1 "),
    (rf"{_LETTERING} *\{{([\w ,.-]*)\}}", r" \1 "),
    (r"\\(?:vec|bm|mathbf) +(\w)", r" \1"),
    (r"\\(?:wide)?hat *(?:\{ *(\w) *\}|(\w))(?:_\{?i\}?)?", r" \1\2_{hat}"),
    (r"\\(begin|end) *\{d?cases\}", r" \\\1 "),
    (r"(\\?[A-Za-z]+(?:_\w)?) *\^ *(?:\*|\{ *\* *\})", r"\1_{star}"),
    (r"\b([A-Za-z])\^\{([A-Z]{2,})\}", r"\1_{\2}"),
    (r"\\var(epsilon|phi|theta|rho)", r"\\\1"),
    (r"\\[dt]frac", r"\\frac"),
    (r"\\frac *(\d) *(\d)", r"\\frac{\1}{\2}"),
    (r"\\[lr]?vert", "|"),
    (r"\\(cdot|times|ast)(?![A-Za-z])", "*"),
    (r"\\le(q|qslant)?(?![A-Za-z])", "<="),
    (r"\\ge(q|qslant)?(?![A-Za-z])", ">="),
    (r"\\neq?(?![A-Za-z])", "!="),
    (r"\\\{", "("),
    (r"\\\}", ")"),
    (r"\*\*", "^"),
]
_SUBSCRIPT = r"(?: ?_ *(?:\{ *(?:\\?\w+|[+-]) *\}|[A-Za-z0-9]+|[+-])){0,2}"
_TOKEN = re.compile(
    rf"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|\\indicator|\\?[A-Za-z]+(?:1p|m1)?{_SUBSCRIPT}"
    r"|[<>!=]=|\S",
    re.ASCII,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|"}
_COMPARISONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "!=": "!=", "=": "==", "==": "=="}
_WORDS = {"frac", "indicator", "begin", "end", "row", "if", "for", "otherwise", "else", "and", "or"}
_NOT_FACTORS = {"end", "row", "if", "for", "otherwise", "else", "and", "or"}
_OVER_THE_ROWS = (
    r"^([\s$]*-?) *(?:\\frac *(?:\{1\}|1) *\{?[Nnm]\}?)? *\\sum(?:\\limits)?"
    r"_(?:[in]|\{[in] *= *1\})(?:\^(?:[Nnm]|\{[Nnm]\}))?(?! *\^)"
)
_ESCAPED = re.compile(r"[\a\b\f\v]|\t(anh|ext|imes|au|frac)|\right")


def looks_mathematical(text: str) -> bool:
    return bool(re.search(r"[\\{$]", text.translate(_SYMBOLS)))


def refuse_escapes(text: str) -> None:
    if _ESCAPED.search(text):
        raise InputError(
            "The formula holds a control character. In Python, write LaTeX as a raw string, "
            'r"...", or \\frac and \\alpha lose their first letter.'
        )


def name_of(written: str) -> str:
    r"""The name for a symbol: gamma_minus for \gamma_{-}."""
    name = re.sub(r"[\\{} ]", "", _tidied(written))
    name = name.replace("_+", "_plus").replace("_-", "_minus")
    return re.sub(r"^lambda$", "lambda_", name)


def without_index(name: str) -> str:
    """y_i is the y of one row."""
    return re.sub(r"_[ijn]$", "", name)


def as_code(text: str, names: Container[str]) -> str:
    """`names` are the variables and parameters. A short word of them is their product."""
    if "\\sum" in (text := re.sub(_OVER_THE_ROWS, r"\1", text)):
        raise InputError("Give the loss of one row, with any sum of terms written out.")
    tokens = []
    for token in _TOKEN.findall(_tidied(text)):
        if not re.match(r"\\?[A-Za-z]", token):
            tokens.append(token)
            continue
        word, line, subscript = (name := name_of(token)).partition("_")
        is_word = word in (*FUNCTIONS, *_WORDS, *_GREEK.values()) or word in names
        # "yf" is a product, but "eps" is not e times p times s.
        is_product = len(word) <= 3 and all(letter in names for letter in word[:-1])
        if name in names or is_word or token.startswith("\\") or not is_product:
            tokens.append(name)
        else:
            tokens += [*word[:-1], word[-1] + line + subscript]
    return _Reader(tokens, names).whole()


def _tidied(text: str) -> str:
    text = text.translate(_SYMBOLS)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


class _Reader:
    """Recursive descent. Each part comes back as a name, a number, a call or in brackets."""

    def __init__(self, tokens: list[str], names: Container[str]) -> None:
        self._tokens, self._left = tokens, ["", *reversed(tokens)]
        self._names = names
        self._open: list[str] = []
        self._depth = 0

    def whole(self) -> str:
        code = self._condition()
        self._take(".")
        self._expect("")
        return code

    def _take(self, *wanted: str) -> str | None:
        return self._left.pop() if self._left[-1] in wanted else None

    def _expect(self, wanted: str) -> None:
        if self._take(wanted) is None:
            raise self._stuck(f"where {wanted or 'the end'} should be")

    def _stuck(self, why: str) -> InputError:
        found = repr(self._left[-1]) if self._left[-1] else "its end"
        read = self._tokens[: len(self._tokens) + 1 - len(self._left)]
        after = f" after {' '.join(read[-5:])!r}" * bool(read)
        return InputError(f"Cannot read the formula{after}: it has {found} {why}.")

    def _condition(self) -> str:
        code = self._sum()
        while sign := self._take(*_COMPARISONS, "and", "or"):
            code += f" {_COMPARISONS.get(sign, sign)} {self._sum()}"
        return code

    def _sum(self) -> str:
        code = self._product()
        while sign := self._take("+", "-"):
            code += f" {sign} {self._product()}"
        return code

    def _product(self) -> str:
        code, sign = self._signed(), None
        while True:
            divided = sign == "/"
            if sign := self._take("*", "/"):
                code += sign + self._signed()
            elif not self._starts_factor():
                return code
            elif divided:
                raise self._stuck("after a division. Use brackets to show what divides")
            elif self._left[-1][0].isdigit() and code[-1].isdigit():
                raise self._stuck("straight after a number")
            else:
                code += "*" + self._power()

    def _starts_factor(self) -> bool:
        if (token := self._left[-1]) == "|":
            return self._open[-1:] != ["|"]
        return token in _CLOSERS or (
            bool(re.match(r"\.?[^\W_]", token)) and token not in _NOT_FACTORS
        )

    def _signed(self) -> str:
        return (self._take("-", "+") or "") + self._power()

    def _power(self) -> str:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise too_deep()
        code = self._atom()
        while mark := self._take("^", "_"):
            if self._take_plus():
                code = f"max({code}, 0)"
            elif mark == "_":
                raise self._stuck("as a subscript")
            else:
                exponent = self._exponent()
                # x^2_+ is set as x_+^2 is.
                if self._take("_"):
                    if not self._take_plus():
                        raise self._stuck("as a subscript")
                    code = f"max({code}, 0)"
                code = (
                    f"exp({exponent})"
                    if code == "e" and "e" not in self._names
                    else f"({code}**{exponent})"
                )
        self._depth -= 1
        return code

    def _take_plus(self) -> bool:
        for spelling in (["+"], ["}", "+", "{"]):
            if self._left[-len(spelling) :] == spelling:
                del self._left[-len(spelling) :]
                return True
        return False

    def _exponent(self) -> str:
        is_braced = self._left[-1] in _CLOSERS
        exponent = f"({self._take('-') or ''}{self._atom()})"
        if self._left[-1] == "^" or (not is_braced and "-" in exponent and self._starts_factor()):
            raise self._stuck("after an exponent. Use brackets to show where that ends")
        return exponent

    def _atom(self) -> str:
        token = self._left[-1]
        if token in _CLOSERS:
            [inner] = self._bracketed(several=False)
            return f"abs({inner})" if token == "|" else inner
        if not self._starts_factor():
            raise self._stuck("where a value should be")
        match self._left.pop():
            case "frac":
                return f"({self._atom()}/{self._atom()})"
            case "indicator":
                self._take("_")
                return self._atom()
            case "begin":
                return self._cases()
            case "sqrt" if self._left[-1] == "[":
                degree = self._atom()
                return f"({self._atom()}**(1/{degree}))"
        if token not in self._names and token.partition("_")[0] in (*FUNCTIONS, "sigma"):
            return self._call(token)
        if token not in self._names:
            token = without_index(token)
        is_model = token.partition("_")[0] in ("f", "F", "g", "h", "H", "p", "s", "z", "yf", "Yf")
        if is_model and self._left[-3:] in ([")", "x", "("], [")", "x_i", "("], [")", "x_n", "("]):
            del self._left[-3:]
            return token if token in self._names else "p" if token[0] == "p" else "f"
        return token

    def _bracketed(self, several: bool) -> list[str]:
        self._open.append(self._left.pop())
        parts = [self._condition()]
        while several and self._take(","):
            parts.append(self._condition())
        self._expect(_CLOSERS[self._open.pop()])
        return [f"({part})" for part in parts]

    def _call(self, token: str) -> str:
        name, _, base = token.partition("_") if token not in FUNCTIONS else (token, "", "")
        if base and name != "log":
            raise InputError(f"Cannot read the subscript of {token}.")
        power = self._exponent() if self._take("^") else None
        if power and "-" in power:
            raise InputError(f"{name} to a negative power may be an inverse. Write out what it is.")
        if self._left[-1] in ("(", "[", "{"):
            arguments = self._bracketed(several=True)
        else:
            arguments = [self._power()]
            if self._left[-1] == "/" or (self._starts_factor() and self._left[-1] not in FUNCTIONS):
                raise self._stuck(f"after the argument of {name}. Use brackets to show its end")
        code = f"{'sigmoid' if name == 'sigma' else name}({', '.join(arguments)})"
        code = f"({code}/log({base}))" if base else code
        return f"({code}**{power})" if power else code

    def _cases(self) -> str:
        """The last case takes whatever the others leave."""
        cases = []
        while not self._take("end"):
            value = self._sum()
            for filler in ((",",), ("&",), ("if", "for")):
                self._take(*filler)
            cases.append((None if self._take("otherwise", "else") else self._condition(), value))
            self._take(",", ".", ";")
            self._take("row")
        if not cases or any(condition is None for condition, _ in cases[:-1]):
            raise InputError("Each of the cases but the last needs a condition.")
        code = f"({cases.pop()[1]})"
        for condition, value in reversed(cases):
            code = f"where({condition}, {value}, {code})"
        return code
