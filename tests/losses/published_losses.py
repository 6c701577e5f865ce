"""Losses from papers and libraries, in their authors' notation.

Each has a NumPy function of the margin, written apart from the text, to show how it must be read.
The verdicts are for equal costs. A loss that falls everywhere, with a slope at zero, is calibrated;
unequal slopes of two partial losses at zero are not.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import erf, log_ndtr
from scipy.special import expit as P


class Published(NamedTuple):
    source: str
    text: str
    positive: Callable
    is_calibrated: bool = True
    negative: Callable | None = None
    negative_text: str | None = None


def ce(u):
    return np.logaddexp(0, -u)


def focal(u, gamma=2):
    return P(-u) ** gamma * ce(u)


def hinge(u, margin=1):
    return np.maximum(0, margin - u)


def shifted(u):
    return np.maximum(P(-u) - 0.05, 0)


PUBLISHED = [
    Published(
        "focal (Lin 2017)", r"\mathrm{FL}(p_t) = -(1 - p_t)^\gamma \log(p_t), \gamma = 2", focal
    ),
    Published("focal, gamma ½", "−(1 − p)^γ log(p), γ = 0.5", lambda u: focal(u, 0.5)),
    Published(
        "focal* (Lin 2017)",
        r"-\log(\sigma(\gamma u + \beta))/\gamma, \gamma = 2, \beta = 1",
        lambda u: ce(2 * u + 1) / 2,
    ),
    Published(
        "torchvision's focal",
        """
        p = torch.sigmoid(logits)
        ce_loss = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        p_t = p * targets + (1 - p) * (1 - targets)
        loss = ce_loss * ((1 - p_t) ** gamma)
        gamma = 2
        """,
        focal,
    ),
    Published(
        "focal through exp(-ce)",
        "bce = F.binary_cross_entropy_with_logits(z, y); pt = torch.exp(-bce);"
        "((1 - pt)**2 * bce).mean()",
        focal,
    ),
    Published(
        "balanced focal",
        r"-\alpha y (1-p)^\gamma \log p - (1-\alpha)(1-y) p^\gamma \log(1-p), "
        r"\alpha=0.25, \gamma=2",
        lambda u: 0.25 * focal(u),
        False,
        lambda u: 0.75 * focal(u),
    ),
    Published(
        "poly-1 (Leng 2022)",
        r"-\log(p_t) + \epsilon_1 (1 - p_t), \epsilon_1 = 2",
        lambda u: ce(u) + 2 * P(-u),
    ),
    Published(
        "poly-1, epsilon -1", "-log(pt) + epsilon*(1 - pt), epsilon = -1", lambda u: ce(u) - P(-u)
    ),
    Published(
        "poly-1, epsilon -3",
        "-log(pt) + epsilon*(1 - pt), epsilon = -3",
        lambda u: ce(u) - 3 * P(-u),
        False,
    ),
    Published(
        "poly-1 focal (Leng 2022)",
        r"-(1-p_t)^{\gamma}\log(p_t) + \epsilon(1-p_t)^{\gamma+1}, \gamma=2, \epsilon=-1",
        lambda u: focal(u) - P(-u) ** 3,
    ),
    Published(
        "generalised CE (Zhang 2018)",
        r"\frac{1 - p^q}{q}, q = 0.7",
        lambda u: (1 - P(u) ** 0.7) / 0.7,
    ),
    Published(
        "truncated GCE (Zhang 2018)",
        r"\begin{cases} \frac{1-k^q}{q} & \text{if } p \le k \\ \frac{1-p^q}{q} & \text{if } p > k "
        r"\end{cases}, q = 0.7, k = 0.3",
        lambda u: (1 - np.maximum(P(u), 0.3) ** 0.7) / 0.7,
    ),
    Published(
        "symmetric CE (Wang 2019)",
        "-alpha*log(p) - beta*A*(1 - p), alpha=0.1, beta=1, A=-4",
        lambda u: 0.1 * ce(u) + 4 * P(-u),
    ),
    Published(
        "symmetric CE in code",
        "-0.1*torch.log(torch.clamp(p, min=1e-7, max=1.0)) - (1 - p)*math.log(1e-4)",
        lambda u: -0.1 * np.log(np.maximum(P(u), 1e-7)) - P(-u) * np.log(1e-4),
    ),
    Published(
        "normalised CE (Ma 2020)",
        r"\frac{\log p}{\log p + \log(1-p)}",
        lambda u: ce(u) / (ce(u) + ce(-u)),
    ),
    Published(
        "normalised focal (Ma 2020)",
        r"\frac{(1-p)^\gamma \log p}{(1-p)^\gamma \log p + p^\gamma \log(1-p)}, \gamma = 0.5",
        lambda u: focal(u, 0.5) / (focal(u, 0.5) + focal(-u, 0.5)),
    ),
    Published(
        "NCE + RCE (Ma 2020)",
        "log(p)/(log(p) + log(1 - p)) + 4*(1 - p)",
        lambda u: ce(u) / (ce(u) + ce(-u)) + 4 * P(-u),
    ),
    Published(
        "normalised GCE (Ma 2020)",
        "(1 - p^q)/(2 - p^q - (1 - p)^q), q = 0.7",
        lambda u: (1 - P(u) ** 0.7) / (2 - P(u) ** 0.7 - P(-u) ** 0.7),
    ),
    Published("MAE (Ghosh 2017)", "2 - 2p", lambda u: 2 * P(-u)),
    Published(
        "Taylor CE (Feng 2020)", r"(1-p) + \frac{(1-p)^2}{2}", lambda u: P(-u) + P(-u) ** 2 / 2
    ),
    Published(
        "AGCE (Zhou 2021)",
        "[(a+1)^q - (a+p)^q]/q, a=0.6, q=0.6",
        lambda u: (1.6**0.6 - (0.6 + P(u)) ** 0.6) / 0.6,
    ),
    Published("AEL (Zhou 2021)", r"\exp(-p/a), a = 2.5", lambda u: np.exp(-P(u) / 2.5)),
    Published(
        "label smoothing (Szegedy 2016)",
        r"-(1-\varepsilon/2)\log p - \frac{\varepsilon}{2}\log(1-p), \varepsilon = 0.1",
        lambda u: 0.95 * ce(u) + 0.05 * ce(-u),
    ),
    Published(
        "label smoothing in TensorFlow",
        "y = y*(1.0 - eps) + 0.5*eps\n"
        "tf.nn.sigmoid_cross_entropy_with_logits(labels=y, logits=z), eps=0.2",
        lambda u: 0.9 * ce(u) + 0.1 * ce(-u),
    ),
    Published(
        "soft bootstrap (Reed 2015)",
        r"-[\beta + (1-\beta)p]\log p - (1-\beta)(1-p)\log(1-p), \beta = 0.95",
        lambda u: (0.95 + 0.05 * P(u)) * ce(u) + 0.05 * P(-u) * ce(-u),
    ),
    Published(
        "confidence penalty (Pereyra 2017)",
        "-log(p) + beta*(p*log(p) + (1-p)*log(1-p)), beta = 0.1",
        lambda u: ce(u) - 0.1 * (P(u) * ce(u) + P(-u) * ce(-u)),
    ),
    Published("inverse focal (Wang 2021)", "-(1 + p)^2 log(p)", lambda u: (1 + P(u)) ** 2 * ce(u)),
    Published(
        "asymmetric loss (Ridnik 2021)",
        r"-(1-p)^{\gamma_+}\log(p), \gamma_+ = 1",
        lambda u: focal(u, 1),
        False,
        lambda u: -(shifted(u) ** 4) * np.log(1 - shifted(u)),
        r"-(p_m)^{\gamma_-}\log(1-p_m), p_m = \max(p - m, 0), m = 0.05, \gamma_- = 4",
    ),
    Published(
        "asymmetric focusing", "-y*log(p) - (1-y)*p**4*log(1-p)", ce, False, lambda u: focal(u, 4)
    ),
    Published(
        "PyTorch's pos_weight",
        "F.binary_cross_entropy_with_logits(logits, target, pos_weight=torch.tensor(3.0))",
        lambda u: 3 * ce(u),
        False,
        ce,
    ),
    Published(
        "LDAM (Cao 2019)",
        "softplus(0.5 - s)",
        lambda u: ce(u - 0.5),
        False,
        lambda u: ce(u - 0.1),
        "softplus(0.1 + s)",
    ),
    Published(
        "uneven hinge (Scott 2012)",
        "(1 - z)_+",
        hinge,
        True,
        lambda u: hinge(2 * u) / 2,
        r"\frac12 (1 + 2z)_+",
    ),
    Published("binary cross-entropy", r"-\left[y \log p + (1-y)\log(1-p)\right]", ce),
    Published(
        "TensorFlow's stable form", "tf.maximum(z, 0) - z*y + tf.math.log1p(tf.exp(-tf.abs(z)))", ce
    ),
    Published(
        "Keras's clipped form",
        "p = K.clip(p, 1e-7, 1 - 1e-7); -(y_true*K.log(p) + (1 - y_true)*K.log(1 - p))",
        lambda u: -np.log(np.clip(P(u), 1e-7, 1 - 1e-7)),
        True,
        lambda u: -np.log(np.clip(P(u), 1e-7, 1 - 1e-7)),
    ),
    Published(
        "with an epsilon", "-torch.log(torch.sigmoid(y*f) + 1e-7)", lambda u: -np.log(P(u) + 1e-7)
    ),
    Published("Optax", "-y*jax.nn.log_sigmoid(z) - (1 - y)*jax.nn.log_sigmoid(-z)", ce),
    Published("logsigmoid", "-F.logsigmoid(y*f)", ce),
    Published("logaddexp", "jnp.logaddexp(0., -z)", ce),
    Published("Brier (1950)", "(y - p)^2", lambda u: P(-u) ** 2),
    Published(
        "spherical score",
        r"-\frac{p}{\sqrt{p^2 + (1-p)^2}}",
        lambda u: -P(u) / np.hypot(P(u), P(-u)),
    ),
    Published(
        "alpha-loss (Sypherd 2019)",
        r"\frac{\alpha}{\alpha-1}\left(1 - \sigma(z)^{1-1/\alpha}\right), \alpha=0.8",
        lambda u: 4 * (P(u) ** -0.25 - 1),
    ),
    Published("hinge", r"\max\{0, 1 - y f(x)\}", hinge),
    Published("hinge in PyTorch", "torch.clamp(1 - y*f, min=0).mean()", hinge),
    Published(
        "Keras's squared hinge", "tf.square(tf.maximum(1. - y_true*f, 0.))", lambda u: hinge(u) ** 2
    ),
    Published(
        "smooth hinge (Rennie 2005)",
        r"\begin{cases} \frac{1}{2} - z & z \le 0 \\ \frac{1}{2}(1-z)^2 & 0 < z < 1 "
        r"\\ 0 & z \ge 1 \end{cases}",
        lambda u: np.where(u <= 0, 0.5 - u, hinge(u) ** 2 / 2),
    ),
    Published(
        "modified Huber (Zhang 2004)",
        "np.where(z >= -1, np.maximum(0, 1 - z)**2, -4*z)",
        lambda u: np.where(u >= -1, hinge(u) ** 2, -4 * u),
    ),
    Published("AdaBoost", "e^{-yf(x)}", lambda u: np.exp(-u)),
    Published(
        "ARC-X4 (Bartlett 2006)", r"\phi(\alpha) = |1 - \alpha|^5", lambda u: abs(1 - u) ** 5
    ),
    Published(
        "ramp (Collobert 2006)", "[1 - z]_+ - [s - z]_+, s = -1", lambda u: hinge(u) - hinge(u, -1)
    ),
    Published(
        "savage (Masnadi-Shirazi 2009)",
        r"\phi(v) = \frac{1}{(1+e^{2v})^2}",
        lambda u: P(-2 * u) ** 2,
    ),
    Published(
        "tangent (Masnadi-Shirazi 2010)",
        r"(2\arctan(z) - 1)^2",
        lambda u: (2 * np.arctan(u) - 1) ** 2,
    ),
    Published(
        "DOOM II (Mason 2000)", r"1 - \tanh(\lambda z), \lambda = 2", lambda u: 1 - np.tanh(2 * u)
    ),
    Published("probit", r"-\log \Phi(yf)", lambda u: -log_ndtr(u)),
    Published("BrownBoost's potential", r"1 - \operatorname{erf}(z)", lambda u: 1 - erf(u)),
    Published(
        "complementary log-log", "-log(1 - exp(-exp(z)))", lambda u: -np.log(-np.expm1(-np.exp(u)))
    ),
    Published(
        "pinball (Huang 2014)",
        r"\max(1 - z, -\tau(1 - z)), \tau = 0.5",
        lambda u: np.maximum(1 - u, (u - 1) / 2),
    ),
    Published(
        "correntropy (Singh 2014)",
        r"1 - \exp\left(-\frac{(1-z)^2}{2\sigma^2}\right), \sigma = 1",
        lambda u: 1 - np.exp(-((1 - u) ** 2) / 2),
    ),
    Published(
        "rescaled hinge (Xu 2017)",
        r"1 - \exp(-\eta [1-z]_+), \eta = 0.5",
        lambda u: 1 - np.exp(-hinge(u) / 2),
    ),
    Published(
        "RoBoSS (Akhtar 2024)",
        "1 - (a*h + 1)*exp(-a*h), h = relu(1 - z), a = 2",
        lambda u: 1 - (2 * hinge(u) + 1) * np.exp(-2 * hinge(u)),
    ),
    Published(
        "LINEX (Ma 2019)", "exp(a(1 - z)) - a(1 - z) - 1, a = 1", lambda u: np.exp(1 - u) + u - 2
    ),
    Published(
        "barrier hinge (Charoenphakdee 2019)",
        r"\max(-b(r+z)+r, \max(b(z-r), r-z)), b=200, r=50",
        lambda u: np.maximum(-200 * (50 + u) + 50, np.maximum(200 * (u - 50), 50 - u)),
    ),
    Published(
        "double hinge (du Plessis 2015)",
        r"\max(-z, \max(0, \tfrac{1}{2} - \tfrac{1}{2}z))",
        lambda u: np.maximum(-u, hinge(u) / 2),
    ),
    Published(
        "reject option (Bartlett 2008)",
        "1 - a*z if z < 0 else max(0, 1 - z), a = 3",
        lambda u: np.where(u < 0, 1 - 3 * u, hinge(u)),
        False,
    ),
    Published("zero-one", r"\mathbb{1}[yf(x) \le 0]", lambda u: 1.0 * (u <= 0)),
    Published("perceptron", "F.relu(-y*f)", lambda u: hinge(u, 0), False),
    Published(
        "flooding, row by row",
        "(F.softplus(-z) - b).abs() + b, b = 0.8",
        lambda u: abs(ce(u) - 0.8) + 0.8,
        False,
    ),
]
