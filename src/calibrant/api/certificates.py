"""Check a loss's certificate, with none of the prover."""

from os import PathLike

from calibrant.documents import Document, FilePath, checked_document, read_document
from calibrant.errors import InputError
from calibrant.losses.checking.certificate import Certificate, check
from calibrant.records.decoding import decoded

_KIND = "loss_certificate"


def check_certificate(certificate: Certificate | Document | FilePath) -> Certificate:
    """Check the proof of a loss's verdict. It is returned if it holds; if not, InputError says why.

    certificate: what `LossAnalysis.certificate()` gave, its `to_dict()`, or the path of its JSON.

    >>> from calibrant import analyze_loss
    >>> check_certificate(analyze_loss("hinge").certificate()).verdict
    'calibrated'
    """
    if isinstance(certificate, Certificate):
        certificate = certificate.to_dict()
    if isinstance(certificate, str | PathLike):
        stored = read_document(certificate, _KIND)
    else:
        stored = checked_document(certificate, "This", _KIND)
    try:
        check(read := decoded(Certificate, stored))
        if read.to_dict() != stored:
            raise InputError("it holds something that is no part of a certificate")
    except InputError as error:
        raise InputError(f"The certificate is rejected: {str(error).rstrip('.')}.") from None
    return read
