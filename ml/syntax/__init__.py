"""Code lines, functions and dependence graphs, from tree-sitter."""
