"""The checker of certificates. With the prover it shares only the parser and the intervals."""
