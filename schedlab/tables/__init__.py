"""Tables of figures for a paper: one unit and precision to a column, and headings in words."""
