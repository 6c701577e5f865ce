"""Margin losses: formulas, infima, certificates and links.

`formulas` reads text, `pieces` cuts the loss into smooth pieces and proves it valid, `infima`
minimises the conditional risk at one η, and `verdicts` settles every η at once. All of them rest
on the sign charts of `algebra`.
"""
