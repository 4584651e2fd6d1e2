"""Arrays in, cuts out. Nothing here reads a file or knows where its numbers came from.

K groups of equal scores have K + 1 cuts: cut i lies above the i lowest groups. The window
(i, j), with i <= j, calls the groups below cut i negative, abstains on those between the cuts,
and calls the rest positive.
"""
