"""The controls, with which a reader restates the goal and takes the best rule for it away.

`form` lays out the boxes, `groups` sums the rows for `page/solver.js`, `takeaway` prepares the rule
file and the command, and `data` joins them.
"""
