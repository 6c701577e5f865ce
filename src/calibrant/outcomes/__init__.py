"""The kinds of outcome. Each says what evidence its rows give, and how maps are fitted on them."""
