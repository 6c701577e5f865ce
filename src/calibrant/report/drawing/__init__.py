"""Charts as marks on axes, which are written as SVG or drawn with matplotlib."""
