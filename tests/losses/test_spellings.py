"""Code, LaTeX and definitions, and what is refused because it could mean two things."""

import numpy as np
import pytest
from scipy import special

import calibrant as cb
from calibrant.losses.reading.definitions import read_definition
from calibrant.losses.reading.functions import FUNCTIONS


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("-log(p)", "-log(sigmoid(u))"),
        ("exp(-y*f(x))", "exp(-u)"),
        (r"$\ell(y, f) = e^{-y_i f(x_i)}$", "exp(-u)"),
        ("(1 - p).pow(2)", "sigmoid(-u)**2"),
        ("torch.clamp(1 - z, min=0, max=2)", "clip(1 - u, 0, 2)"),
        ("tf.clip_by_value(1 - z, clip_value_min=0, clip_value_max=2)", "clip(1 - u, 0, 2)"),
        ("(1 - z).clamp(max=2).clamp_min(0)", "max(min(1 - u, 2), 0)"),
        ("torch.nn.functional.softplus(-z, beta=2)", "softplus(-2*u)/2"),
        ("(1 - pt)**self.gamma, gamma=3", "sigmoid(-u)**3"),
        ("loss = exp(-z)  # AdaBoost\nloss *= 2\nreturn loss.mean()", "exp(-u)*2"),
        ("1 +\n exp(-u)", "1 + exp(-u)"),
        ("exp(-a u) where a = 2", "exp(-2*u)"),
        ("x = u; max(0, 1 - x)", "max(0, 1 - u)"),
        ("2(1 - u)(1 - u)", "2*(1 - u)*(1 - u)"),
        (r"\ell(y, F(x)) = \max\{0, 1 - y F(\vec{x})\}", "max(0, 1 - u)"),
        (r"L_{\text{Poly-1}} = -\log P_t", "-log(sigmoid(u))"),
        ("tf.maximum(1 - y_true*y_pred, 0)", "max(1 - u, 0)"),
        (r"-y \log \hat{y} - (1 - y) \log(1 - \hat{y})", "-log(sigmoid(u))"),
        ("F.binary_cross_entropy_with_logits(inputs, targets, 3)", "3*softplus(-u)"),
        (r"\max(0, 1 - y(2p - 1))", "max(0, 1 - (2*sigmoid(u) - 1))"),
        ("-2*torch.log(p).mean() + p.mean()/4", "-2*log(sigmoid(u)) + sigmoid(u)/4"),
        ("F.soft_margin_loss(logits, 2*targets - 1)", "softplus(-u)"),
        ("[1 - yf]^2_+", "max(1 - u, 0)**2"),
        (r"\ell(u, y) = e^{-yu}", "exp(-u)"),
        ("L(y_i, f(x_i)) = exp(-y_i f(x_i))", "exp(-u)"),
        ("L(y, q) = -y log q - (1 - y) log(1 - q)", "-log(sigmoid(u))"),
        (r"\frac{1}{N}\sum_{n=1}^N e^{-y_n z_n}", "exp(-u)"),
        ("K.binary_crossentropy(y_true, y_pred, from_logits=True)", "softplus(-u)"),
        ("K.binary_crossentropy(y_true, y_pred)", "-log(sigmoid(u))"),
        ("x = x.clamp(min=1e-7); -log(x)", "-log(max(sigmoid(u), 1e-7))"),
        ("(1 - p)**self.p, p = 3", "sigmoid(-u)**3"),
        ("L(t) = exp(-t) + log(max(t, 1))", "exp(-u) + log(max(u, 1))"),
        ("(1 − u)²", "(1 - u)**2"),
        (r"\log_2(1 + e^{-z})", "log(1 + exp(-u))/log(2)"),
        (r"\log^2 p", "log(sigmoid(u))**2"),
        (r"\sqrt[3]{|1 - z|}", "abs(1 - u)**(1/3)"),
        (r"\left| 1 - \lvert z \rvert \right|", "abs(1 - abs(u))"),
        (r"\mathbf{1}_{\{z < 0\}}", "u < 0"),
        ("exp(-0.12345678901234567890123*z)", "exp(-0.12345678901234567890123*u)"),
    ],
)
def test_the_result_shows_how_the_text_was_read(text, formula):
    assert cb.analyze_loss(text).formula == formula


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("-log(p)", "p is sigmoid(u), the probability given to the true class"),
        ("(y - p)**2", "y is the label, 1 or 0"),
        ("(y - f)**2", "y is the label, 1 or -1"),
        ("softplus(z) - y*z", "y is the label, 1 or 0"),
        ("3*y*softplus(-z) + (1 - y)*softplus(z)", "y is the label, 1 or 0"),
        ("where(y == 1, 3, 1)*exp(-y*f)", "y is the label, 1 or -1"),
        ("exp(-k*z), k = 2", "k = 2"),
        ("F.binary_cross_entropy_with_logits(logits, (y + 1)/2)", "y is the label, 1 or -1"),
        ("where(y == 0, 3, 1)*where(y == 1, -log(p), -log(1 - p))", "y is the label, 1 or 0"),
        ("(1 + y)*F.binary_cross_entropy_with_logits(logits, y)", "y is the label, 1 or 0"),
        ("(1 + y)*(y - sigmoid(z))**2", "y is the label, 1 or 0"),
        ("(1 + (1 - y)/2)*max(0, 1 - y*f)", "y is the label, 1 or -1"),
        ("where(y == 1, 3, 1)*(softplus(z) - y*z)", "y is the label, 1 or 0"),
        (r"\log(1 + e^{-yf}) + 0.1(f - 1)^2", "f is the score"),
    ],
)
def test_the_report_says_what_each_name_stands_for(text, said):
    loss = cb.analyze_loss(text)
    assert said in loss.reading
    assert said in " ".join(str(loss).split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (r"\log p (1 - p)", "show its end"),
        (r"\log 1/p", "show its end"),
        ("-(1 - p)^2 log(p + eps)", "Unknown name 'eps'"),
        ("F.softplus(-self.s*logits)", "Unknown name 's'"),
        (r"\log(1 + e^{-s z})", "Both s and z"),
        ("(y - y_pred)**2", "a score or a probability"),
        ("1 - 2*(p*y).sum()/(p.sum() + y.sum())", "mixes the rows"),
        ("(z - z.mean())**2", "mixes the rows"),
        ("-torch.sum(y_true*torch.log(p), dim=-1)", "sum over the classes"),
        ("tf.cast(1 - z, dtype=tf.int32)**2", "cast to floats"),
        ("log(p)", r"unbounded below.*read as φ\(u\) = log\(sigmoid"),
        ("e^-2u", "show where that ends"),
        (r"\tanh^{-1}(u)", "may be an inverse"),
        (r"\sum_{i=1}^2 (1 - p)^i", "one row"),
        ("sqrt(F.mse_loss(probs, targets, reduction='mean'))", "mixes the rows"),
        ("F.binary_cross_entropy(scores.clamp(1e-7, 0.9), targets)", "scores = p"),
        ("max(0, 1 - y*p)", "p = z"),
        ("F.softplus(-u).max(1)", "along an axis"),
        ("a*y, a = 2", "does not depend"),
        ("\frac{1}{1 + e^z}", "raw string"),
        ("-(1 - p)**gamma*log(p)", "Unknown name 'gamma'"),
        ("-(1 - p)**gamma*log(p), gama = 2", "gama is defined, but"),
        ("exp(-u), exp(u)", "which is the loss"),
        ("-(1 - p).detach()**2*log(p)", "another gradient"),
        ("torch.clamp(u, minimum=0)", "argument minimum"),
        ("F.leaky_relu(-u)", "takes 2 arguments"),
        ("exp(y) + (f - y/3)**2", "whether y is -1 or 0"),
        ("a + u, a = b, b = a", "Unknown name|nested"),
        ("a=u*u*u;" + "a=a*a*a;" * 30 + "a", "Written out|nested"),
        ("def loss(u): return u", "body of the function"),
        ("__import__('os').system('true')", "cannot contain"),
        ("{" * 500 + "u" + "}" * 500, "nested"),
    ],
)
def test_what_is_unclear_is_refused(text, message):
    with pytest.raises(cb.InputError, match=message):
        cb.analyze_loss(text)


def test_parameters_fill_formulas_and_names_and_must_be_used():
    focal = cb.analyze_loss("focal(gamma=3)").at(0.9).c_star
    for text in ("focal", r"-(1-p)^\gamma \log p", "-(1-p)**gamma*log(p), gamma = 1"):
        assert cb.analyze_loss(text, parameters={"gamma": 3}).at(0.9).c_star == focal
    with pytest.raises(cb.InputError, match="no parameter named beta"):
        cb.analyze_loss("focal", parameters={"beta": 3})
    with pytest.raises(cb.InputError, match="gamma must be a finite number"):
        cb.analyze_loss("focal", parameters={"gamma": "u"})


def test_a_parameter_is_where_code_starts_from():
    code = "a = where(y == 1, self.a, 1 - self.a); a*F.binary_cross_entropy_with_logits(z, y)"
    for text in (code, code.replace("self.", "")):
        assert cb.analyze_loss(text, parameters={"a": 0.25}).implied_threshold == 0.75
    assert cb.analyze_loss(code + ", a = 0.25").implied_threshold == 0.75


def test_a_family_reads_the_label_as_its_members_do():
    family = cb.analyze_family("softplus(z) - y*z + k*z**2", "k", 0.5, 2)
    assert "y is the label, 1 or 0" in family.loss.reading
    assert family.verdict_at(1) == "calibrated"


SHARED = [n for n in FUNCTIONS if isinstance(getattr(np, n, getattr(special, n, 0)), np.ufunc)]


@pytest.mark.parametrize(
    "name", [n for n in SHARED if not n.startswith(("bitwise", "logical", "inv"))]
)
def test_each_function_means_what_numpy_or_scipy_means(name):
    function = getattr(np, name, None) or getattr(special, name)
    arguments = (0.3, 0.7)[: function.nin]
    loss = cb.analyze_loss(f"np.{name}({', '.join(map(str, arguments))}) + u**2")
    assert loss.at(1).c_star == pytest.approx(float(function(*arguments)), rel=1e-12)


def test_in_a_partial_loss_p_is_for_the_label_one_and_a_name_is_at_its_own_margin():
    assert read_definition("-log(p)", "-log(1 - p)").negative is None
    assert read_definition("-log(p_t)", "-log(p_t)").negative is None
    assert read_definition("l(v) = exp(-v)", r"\ell_{-1}(v) = e^v").negative is None
    assert read_definition("logistic", "hinge").negative == "max(0, 1 - u)"
    assert cb.analyze_loss("-log(p)", negative="-3*log(1 - p)").implied_threshold == 0.75


def test_trained_with_takes_every_spelling():
    y, scores = [0, 1] * 50, np.linspace(0.05, 0.95, 100)
    policies = [
        cb.fit_policy(y, scores, method="none", threshold=0.5, trained_with=text)
        for text in (
            "logistic(pos_weight=4)",
            r"-4y\log p - (1-y)\log(1-p)",
            "where(y == 1, 4*softplus(-u), softplus(-u))",
        )
    ]
    for policy in policies:
        assert policy.probability([0.8]) == pytest.approx(0.5)
